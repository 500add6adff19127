//! Reading and writing a fitted method's two files.

use super::{Fitted, Learned};
use crate::files::parse_versioned;
use crate::{Error, Result, Tokenising, Weights};

pub(super) const VERSION: u32 = 2;

impl Fitted {
    /// It holds this type as JSON.
    pub const MANIFEST_FILE: &str = "fitted.json";
    /// Only a selector has one.
    pub const WEIGHTS_FILE: &str = "selector.safetensors";

    /// Takes the content of [`Self::MANIFEST_FILE`], and of any [`Self::WEIGHTS_FILE`].
    pub fn parse(manifest: &[u8], weights: Option<&[u8]>) -> Result<Self> {
        let fault = |reason: String| Error::Fitted(format!("{}: {reason}", Self::MANIFEST_FILE));
        let mut fitted: Self = parse_versioned(manifest, VERSION).map_err(fault)?;
        fitted.framing.migrate(fitted.version);
        let is_direct = matches!(fitted.learned, Learned::Direct { .. });
        match &mut fitted.learned {
            Learned::Ember { selector } | Learned::Direct { selector } => {
                let bytes = weights
                    .ok_or_else(|| Error::Fitted(format!("{} is missing", Self::WEIGHTS_FILE)))?;
                selector.is_direct = is_direct;
                if fitted.version == 1 {
                    selector.tokenising = Tokenising::Isolated;
                }
                selector.load(&Weights::parse([(Self::WEIGHTS_FILE, bytes)])?)?;
            }
            Learned::Calibration { priors } | Learned::Pride { priors } => {
                if let Some(prior) =
                    priors.iter().flatten().find(|&&prior| prior <= 0.0 || prior > 1.0)
                {
                    return Err(fault(format!(
                        "a prior is {prior}, where it must be above 0 and up to 1"
                    )));
                }
            }
            Learned::Unibias { .. } => {}
        }
        Ok(fitted)
    }

    /// The content of [`Self::WEIGHTS_FILE`].
    pub fn weights(&self) -> Result<Option<Vec<u8>>> {
        self.selector().map(|selector| selector.encode()).transpose()
    }
}

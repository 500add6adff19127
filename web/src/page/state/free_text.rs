//! The prompt of the free-text tab, and what the model has written for it.

use anyorder_shared::site::{Site, Writing};
use anyorder_shared::{Method, RunSpec, reverse_sets};
use anyorder_web::browser::Result;

pub const MAX_TOKENS: usize = 512;

#[derive(Clone, PartialEq)]
pub struct FreeText {
    pub prompt: String,
    pub adapter: Option<String>,
    pub is_chat: bool,
    pub max_tokens: usize,
}

/// The texts so far, for the writings that were asked for.
#[derive(Clone, Default, PartialEq)]
pub struct Texts {
    /// The model and the writings. The texts are shown only while these are the current ones.
    pub key: String,
    pub done: Vec<Result<String>>,
}

impl Default for FreeText {
    fn default() -> Self {
        let prompt = "The menu has two dishes.<|start_2d|> There is soup.<|split_2d|> There is pizza.<|end_2d|> I will have the".into();
        Self { prompt, adapter: None, is_chat: false, max_tokens: 24 }
    }
}

impl FreeText {
    /// The prompt as it stands, with its sets reversed, and under SBP.
    pub fn writings(&self, site: &Site) -> Result<[Writing; 3]> {
        let reversed = reverse_sets(&self.prompt).map_err(|error| error.to_string())?;
        if let Some(name) = &self.adapter
            && site.adapter(name).is_none()
        {
            return Err(format!("there is no adapter {name}; add it under Models"));
        }
        let framing = match self.is_chat {
            true => {
                site.model.chat.clone().ok_or("the page has no chat template for this model")?
            }
            false => Default::default(),
        };
        let writing = |method, prompt: &str| Writing {
            spec: RunSpec {
                adapter: self.adapter.clone(),
                framing: framing.clone(),
                ..RunSpec::new(method, None, None)
            },
            prompt: prompt.into(),
            end_tokens: site.model.end_tokens.clone(),
            max_tokens: self.max_tokens,
        };
        Ok([
            writing(Method::Standard, &self.prompt),
            writing(Method::Standard, &reversed),
            writing(Method::Sbp, &self.prompt),
        ])
    }
}

//! A method and an adapter, as the visitor chose them. A link may name ones that this site lacks.

use anyorder_shared::site::{Setting, Site};
use anyorder_shared::{Method, Template};
use anyorder_web::browser::Result;

#[derive(Clone, PartialEq)]
pub struct Column {
    pub method: Method,
    pub adapter: Option<String>,
    /// It brings its own adapter and template.
    pub fitted: Option<String>,
    /// In place of the adapter's own.
    pub template: Option<Template>,
}

impl Column {
    pub fn plain(method: Method) -> Self {
        Self { method, adapter: None, fitted: None, template: None }
    }

    pub fn of_fitted(setting: &Setting) -> Self {
        Self { fitted: setting.fitted.clone(), ..Self::plain(setting.method) }
    }

    /// SBP under the site's first adapter, if there is one.
    pub fn tuned(site: &Site) -> Self {
        let adapter = site.adapters.iter().find(|own| own.suits_sbp()).map(|own| own.name.clone());
        Self { adapter, ..Self::plain(Method::Sbp) }
    }

    pub fn first_fitted(site: &Site, is_wanted: impl Fn(Method) -> bool) -> Option<Self> {
        let mut settings = site.fitted.iter().map(|fitted| &fitted.setting);
        settings.find(|setting| is_wanted(setting.method)).map(Self::of_fitted)
    }

    /// The model as it comes, beside the site's remedies.
    pub fn defaults(site: &Site) -> Vec<Self> {
        let fitted = Self::first_fitted(site, |_| true);
        [Self::plain(Method::Standard), Self::tuned(site)].into_iter().chain(fitted).collect()
    }

    pub fn setting(&self, site: &Site, keep_order: bool) -> Result<Setting> {
        let method = self.method;
        let setting = match (method.is_fitted(), &self.adapter) {
            (true, _) => (site.fitted.iter().map(|fitted| &fitted.setting))
                .find(|own| own.method == method && own.fitted == self.fitted)
                .ok_or_else(|| format!("{method} was not fitted for this model under that name"))?
                .clone(),
            (false, None) => Setting::new(method, None),
            (false, Some(name)) => {
                let adapter = (site.adapters.iter().find(|own| own.name == *name))
                    .ok_or_else(|| format!("there is no adapter {name}; add it under Models"))?;
                Setting::new(method, Some(adapter))
            }
        };
        Ok(Setting {
            template: self.template.filter(|_| !method.is_fitted()).unwrap_or(setting.template),
            keep_order: keep_order && method.is_invariant(),
            ..setting
        })
    }
}

pub fn method_title(method: Method) -> &'static str {
    match method {
        Method::Standard => "Standard prompting",
        Method::Sbp => "Set-Based Prompting",
        Method::Cloze => "Cloze (no options)",
        Method::Sorted => "Sorted",
        Method::Vote => "Vote over orders",
        Method::Cyclic => "Vote over rotations",
        Method::SetLlm => "Set-LLM",
        Method::Pine => "PINE",
        Method::Ember => "EMBER",
        Method::Direct => "Direct control",
        Method::Calibration => "Calibration",
        Method::Pride => "PriDe",
        Method::Unibias => "UniBias",
        other => other.name(),
    }
}

/// What the method is run with.
pub fn conditions(setting: &Setting) -> String {
    let fitted = setting.fitted.as_ref().map(|name| format!("fitted: {name}"));
    if setting.method == Method::Direct {
        return fitted.unwrap_or_default() + " · no language model";
    }
    let adapter =
        setting.adapter.as_ref().map_or("untuned".into(), |own| format!("adapter: {own}"));
    let template = format!("{} template", setting.template);
    let unsorted = setting.keep_order.then(|| "unsorted".into());
    Vec::from_iter([fitted, Some(adapter), Some(template), unsorted].into_iter().flatten())
        .join(" · ")
}

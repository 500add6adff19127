//! A method and an adapter, as the visitor chose them. A link may name ones that this site lacks.

use anyorder_shared::RunSpec;
use anyorder_shared::site::Site;
use anyorder_shared::{Method, TemplateChoice};
use anyorder_web::browser::Result;

/// What the visitor picked in one [`Picker`](crate::part::picker::Picker).
#[derive(Clone, PartialEq)]
pub struct MethodChoice {
    pub method: Method,
    pub adapter: Option<String>,
    /// The name of what was fitted, which brings its own adapter and template.
    pub fitted: Option<String>,
    /// A template to use in place of the adapter's own.
    pub template: Option<TemplateChoice>,
}

impl MethodChoice {
    pub fn plain(method: Method) -> Self {
        Self { method, adapter: None, fitted: None, template: None }
    }

    pub fn of_fitted(spec: &RunSpec) -> Self {
        Self { fitted: spec.fitted.clone(), ..Self::plain(spec.method) }
    }

    /// SBP under the site's first adapter, if there is one.
    pub fn tuned(site: &Site) -> Self {
        let adapter = site
            .adapters
            .iter()
            .find(|adapter| adapter.suits_sbp())
            .map(|adapter| adapter.name.clone());
        Self { adapter, ..Self::plain(Method::Sbp) }
    }

    pub fn first_fitted(site: &Site, is_wanted: impl Fn(Method) -> bool) -> Option<Self> {
        let mut specs = site.fitted.iter().map(|fitted| &fitted.spec);
        specs.find(|spec| is_wanted(spec.method)).map(Self::of_fitted)
    }

    /// The methods shown at first: the plain model, and the remedies that the site has.
    pub fn defaults(site: &Site) -> Vec<Self> {
        let fitted = Self::first_fitted(site, |_| true);
        [Self::plain(Method::Standard), Self::tuned(site)].into_iter().chain(fitted).collect()
    }

    pub fn spec(&self, site: &Site, keep_order: bool) -> Result<RunSpec> {
        let method = self.method;
        let spec = match (method.is_fitted(), &self.adapter) {
            (true, _) => (site.fitted.iter().map(|fitted| &fitted.spec))
                .find(|spec| spec.method == method && spec.fitted == self.fitted)
                .ok_or_else(|| format!("{method} was not fitted for this model under that name"))?
                .clone(),
            (false, None) => RunSpec::new(method, None, None),
            (false, Some(name)) => {
                let adapter = (site.adapters.iter().find(|adapter| adapter.name == *name))
                    .ok_or_else(|| format!("there is no adapter {name}; add it under Models"))?;
                adapter.spec(method)
            }
        };
        let spec = RunSpec { keep_order: keep_order && method.is_invariant(), ..spec };
        if method.is_fitted() {
            return Ok(spec);
        }
        let template = self.template.clone().unwrap_or_else(|| spec.template_choice());
        spec.with_template(&template).settled().map_err(|error| error.to_string())
    }
}

/// The columns of a row that the templates of `specs` show.
pub fn columns_of(specs: &[RunSpec]) -> Vec<String> {
    let mut names: Vec<String> = Vec::new();
    for template in specs.iter().map(RunSpec::template_choice) {
        for name in template.columns() {
            if !names.iter().any(|known| known == name) {
                names.push(name.into());
            }
        }
    }
    names
}

/// A caption that names the adapter, the template and whatever else the method runs with.
pub fn conditions(spec: &RunSpec) -> String {
    let fitted = spec.fitted.as_ref().map(|name| format!("fitted: {name}"));
    if spec.method == Method::Direct {
        return fitted.unwrap_or_default() + " · no language model";
    }
    let adapter = spec.adapter.as_ref().map_or("untuned".into(), |name| format!("adapter: {name}"));
    let template = format!("{} template", spec.template_choice());
    let unsorted = spec.keep_order.then(|| "unsorted".into());
    Vec::from_iter([fitted, Some(adapter), Some(template), unsorted].into_iter().flatten())
        .join(" · ")
}

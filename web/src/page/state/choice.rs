//! A method and an adapter, as the visitor chose them. A link may name ones that this site lacks.

use anyorder_shared::RunSpec;
use anyorder_shared::site::{Site, SiteAdapter};
use anyorder_shared::{Method, TemplateChoice};
use anyorder_web::browser::Result;
use serde::{Deserialize, Serialize};

/// What the visitor picked in one [`Picker`](crate::part::picker::Picker).
#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct MethodChoice {
    pub method: Method,
    pub adapter: Option<String>,
    /// The name of what was fitted, which brings its own adapter and template.
    pub fitted: Option<String>,
    /// A template to use in place of the adapter's own.
    #[serde(with = "super::link::template_field")]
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

    /// The adapter under the method that it was trained for.
    pub fn of_adapter(adapter: &SiteAdapter) -> Self {
        Self { adapter: Some(adapter.name.clone()), ..Self::plain(adapter.layout()) }
    }

    /// The methods shown at first. They are tuned alike or not at all, so what changes is the
    /// method's doing.
    pub fn defaults(site: &Site) -> Vec<Self> {
        let pair = site.adapters.iter().find(|own| own.suits_sbp()).and_then(|treatment| {
            let is_control = |own: &&SiteAdapter| {
                site.are_tuned_alike([&own.spec(Method::Standard), &treatment.spec(Method::Sbp)])
            };
            Some([site.adapters.iter().find(is_control)?, treatment].map(Self::of_adapter))
        });
        pair.unwrap_or_else(Self::untuned).into()
    }

    pub fn untuned() -> [Self; 2] {
        [Method::Standard, Method::Sbp].map(Self::plain)
    }

    /// Takes a template, unless the method brings its own.
    pub fn use_template(&mut self, template: &TemplateChoice) {
        self.template = (!self.method.is_fitted()).then(|| template.clone());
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
                let adapter = (site.adapter(name))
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
    let shots = Some(spec.framing.shots.len()).filter(|&count| count > 0);
    let others = [
        shots.map(|count| format!("{count}-shot")),
        spec.framing.chat.as_ref().map(|_| "in a chat".into()),
        spec.keep_order.then(|| "unsorted".into()),
    ];
    Vec::from_iter([fitted, Some(adapter), Some(template)].into_iter().chain(others).flatten())
        .join(" · ")
}

/// What two ways of asking the model differ in, besides the method.
pub fn differences(one: &RunSpec, other: &RunSpec) -> Vec<&'static str> {
    let traits = [
        ("adapter", one.adapter != other.adapter),
        ("template", one.template_choice() != other.template_choice()),
        ("worked examples", one.framing.shots != other.framing.shots),
        ("chat markup", one.framing.chat != other.framing.chat),
    ];
    traits.into_iter().filter_map(|(name, differs)| differs.then_some(name)).collect()
}

/// A sentence, if the panel at `index` cannot be compared with the first one as it stands.
pub fn contrast(site: &Site, specs: &[Result<RunSpec>], index: usize) -> Option<String> {
    let differences = |one, other| {
        let mut names = differences(one, other);
        names.retain(|&name| name != "adapter" || !site.are_tuned_alike([one, other]));
        names
    };
    let asks_model = |spec: &&RunSpec| spec.method != Method::Direct;
    let numbered =
        (1..).zip(specs).filter_map(|(number, spec)| Some((number, spec.as_ref().ok()?)));
    let mut numbered = numbered.filter(|(_, spec)| asks_model(spec));
    let (own, (number, first)) =
        (specs.get(index)?.as_ref().ok().filter(asks_model)?, numbered.next()?);
    let names = Some(differences(own, first).join(" and ")).filter(|names| !names.is_empty())?;
    let mut sentence = format!("This differs from panel {number} in its {names}");
    sentence += if own.method == first.method { "." } else { ", and not only in its method." };
    let alike =
        numbered.find(|(_, spec)| spec.method != own.method && differences(own, spec).is_empty());
    if let Some((alike, _)) = alike {
        sentence += &format!(" Compare it with panel {alike}.");
    }
    Some(sentence)
}

/// A sentence, if the panel at `index` has another adapter than the first and is still its equal.
pub fn parity(site: &Site, specs: &[Result<RunSpec>], index: usize) -> Option<String> {
    let [first, own] = [specs.first()?.as_ref().ok()?, specs.get(index)?.as_ref().ok()?];
    (site.are_tuned_alike([first, own]) && differences(first, own) == ["adapter"])
        .then(|| "Panel 1's adapter was trained just like this one, for its own method.".into())
}

/// The command line's warning about an adapter that has not learnt this method or template.
pub fn mismatch(spec: &RunSpec, site: &Site) -> Option<String> {
    let adapter = spec.adapter.as_deref().and_then(|name| site.adapter(name));
    let trained = adapter.and_then(|adapter| adapter.manifest.as_ref());
    spec.training_mismatch(spec.method, trained).filter(|_| !spec.method.is_fitted())
}

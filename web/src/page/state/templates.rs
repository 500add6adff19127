//! The custom templates that the pickers offer, and the one that the visitor is writing.

use anyorder_shared::site::free_name;
use anyorder_shared::{CustomTemplate, TemplateChoice};
use anyorder_web::browser::Result;
use anyorder_web::errand::Errand;
use leptos::prelude::*;

use super::engine::Engine;

/// The `list` template, to start from.
const STARTER: &str = r#"prefix = "Question: {question}\nOptions:"
option = "\n- {option}"
suffix = "\nAnswer:"
answer = " {option}"
"#;

#[derive(Clone, Copy)]
pub struct Templates {
    /// The TOML that is being edited.
    pub text: RwSignal<String>,
    /// The name that it will get, with a number if that is taken.
    pub name: RwSignal<String>,
    /// Those that came from the visitor or from links.
    added: RwSignal<Vec<CustomTemplate>>,
    engine: Engine,
}

impl Templates {
    pub fn new(engine: Engine) -> Self {
        Self {
            text: RwSignal::new(STARTER.into()),
            name: RwSignal::new("my-template".into()),
            added: RwSignal::default(),
            engine,
        }
    }

    /// The site's own, those of its adapters and fitted methods, and the visitor's. Each wording
    /// comes once.
    pub fn offered(self) -> Vec<CustomTemplate> {
        let (site, added) = (self.engine.site.read(), self.added.read());
        let manifests = site.adapters.iter().filter_map(|adapter| adapter.manifest.as_ref());
        let framings = (manifests.map(|manifest| &manifest.framing))
            .chain(site.fitted.iter().map(|fitted| &fitted.spec.framing));
        let learned = framings.filter_map(|framing| framing.template.as_deref());
        let mut offered: Vec<CustomTemplate> = Vec::new();
        for template in site.templates.iter().chain(learned).chain(added.iter()) {
            if !offered.contains(template) {
                offered.push(template.clone());
            }
        }
        offered
    }

    /// Has the worker parse a template, and offers it. It gets a name that no other has, so that a
    /// caption tells two versions apart.
    pub async fn read(self, bytes: Vec<u8>) -> Result<TemplateChoice> {
        let offered = untrack(|| self.offered());
        let taken = Vec::from_iter(offered.iter().map(|own| own.name().to_owned()));
        let name = free_name(&self.name.get_untracked(), &taken);
        let template = self.engine.ask(&Errand::ReadTemplate { name, bytes }).await?;
        Ok(TemplateChoice::Custom(Box::new(self.add(template))))
    }

    /// Offers a link's template, and shows its text for editing unless it was offered already.
    pub fn add_linked(self, template: &CustomTemplate) {
        if !untrack(|| self.offered()).contains(template) {
            self.added.write().push(template.clone());
            self.text.set(template.to_toml());
            self.name.set(template.name().into());
        }
    }

    /// Offers `template`, and returns it under the name that its wording is offered by.
    fn add(self, template: CustomTemplate) -> CustomTemplate {
        let known = untrack(|| self.offered()).into_iter().find(|own| *own == template);
        known.unwrap_or_else(|| {
            self.added.write().push(template.clone());
            template
        })
    }
}

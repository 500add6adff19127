//! The loaded model, under each adapter and fitted method of the site.

use std::collections::HashMap;
use std::sync::Arc;

use anyorder_shared::site::SiteAdapter;
use anyorder_shared::{
    Adapter, Cpu, Fitted, Framing, Model, ModelConfig, Prompt, Prompter, Prompting, Result,
    Template, Tokenizer, Weights,
};
use burn_wgpu::{Wgpu, WgpuDevice, graphics::WebGpu};

use super::fetch::Files;
use crate::message::{Device, Outcome, Query, Setting, Variant};

pub struct Engine {
    config: ModelConfig,
    tokenizer: Tokenizer,
    variants: HashMap<Variant, Ready>,
}

struct Ready {
    model: Model,
    template: Template,
    framing: Framing,
    fitted: Option<Fitted>,
}

impl Engine {
    pub async fn load(files: Files, device: &Device) -> Result<Self> {
        let site = &files.site;
        let config = ModelConfig::parse(files.bytes(&site.model.config))?;
        let tokenizer = Tokenizer::parse(files.bytes(&site.model.tokenizer))?;
        let weights = Weights::parse(
            site.model.shards.iter().map(|shard| (shard.path.as_str(), files.bytes(shard))),
        )?;
        let model = match device {
            Device::Cpu { .. } => Model::load::<Cpu>(&config, &weights, &Default::default())?,
            Device::WebGpu => {
                let gpu = WgpuDevice::default();
                let setup = burn_wgpu::init_setup_async::<WebGpu>(&gpu, Default::default()).await;
                // burn would go on after a kernel that the browser refuses, and read stale numbers.
                setup.device.on_uncaptured_error(Arc::new(|error: wgpu::Error| {
                    super::fail(error.to_string())
                }));
                Model::load::<Wgpu>(&config, &weights, &gpu)?
            }
        };
        let under = |source: Option<&SiteAdapter>| -> Result<Ready> {
            let (mut model, manifest) =
                (model.clone(), source.and_then(|own| own.manifest.as_ref()));
            if let Some(source) = source {
                let adapter = Adapter::from_peft(
                    &config,
                    files.bytes(&source.config),
                    files.bytes(&source.weights),
                )?;
                model =
                    model.with_adapter(&manifest.into_iter().fold(adapter, Adapter::bound_to))?;
            }
            let (template, framing) =
                manifest.map(|own| (own.template, own.framing.clone())).unwrap_or_default();
            Ok(Ready { model: model.remembering(), template, framing, fitted: None })
        };
        let mut variants = HashMap::from([
            (Variant::Base, under(None)?),
            (Variant::Adapted, under(site.adapter.as_ref())?),
        ]);
        for (index, source) in site.fitted.iter().enumerate() {
            let weights = source.weights.as_ref().map(|weights| files.bytes(weights));
            let fitted = Fitted::parse(files.bytes(&source.manifest), weights)?;
            let (model, template, framing) =
                (under(source.adapter.as_ref())?.model, fitted.template, fitted.framing.clone());
            variants.insert(
                Variant::Fitted(index),
                Ready { model, template, framing, fitted: Some(fitted) },
            );
        }
        Ok(Self { config, tokenizer, variants })
    }

    pub async fn prompt(&self, Query { question, setting }: &Query) -> Result<Prompt> {
        let Ready { model, template, framing, fitted } = &self.variants[&setting.variant];
        let prompting = Prompting::new(setting.method, *template)?.keep_order(setting.keep_order);
        let prompter = Prompter::new(&self.config, &self.tokenizer, prompting).framed(framing);
        match fitted {
            Some(fitted) => fitted.prompt(&prompter, model, question).await,
            None => prompter.prompt(question),
        }
    }

    pub async fn score(&self, prompt: Prompt, setting: Setting) -> Result<Outcome> {
        let (started, mut passes) = (js_sys::Date::now(), 0);
        let model = &self.variants[&setting.variant].model;
        let scores = model.score(&[prompt], |_| passes += 1).await?.remove(0);
        Ok(Outcome { scores, passes, milliseconds: js_sys::Date::now() - started })
    }
}

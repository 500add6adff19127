//! The loaded model, with and without the site's adapter.

use std::sync::Arc;

use anyorder_shared::{
    Adapter, Cpu, Framing, Model, ModelConfig, Prompt, Prompter, Prompting, Result, Template,
    Tokenizer, Weights,
};
use burn_wgpu::{Wgpu, WgpuDevice, graphics::WebGpu};

use super::fetch::Files;
use crate::message::{Device, Outcome, Query, Setting};

pub struct Engine {
    config: ModelConfig,
    tokenizer: Tokenizer,
    base: Variant,
    adapted: Option<Variant>,
}

struct Variant {
    model: Model,
    template: Template,
    framing: Framing,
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
        let mut adapted = None;
        if let Some(source) = &site.adapter {
            let mut adapter = Adapter::from_peft(
                &config,
                files.bytes(&source.config),
                files.bytes(&source.weights),
            )?;
            let (mut template, mut framing) = Default::default();
            if let Some(manifest) = &source.manifest {
                adapter = adapter.bound_to(manifest);
                (template, framing) = (manifest.template, manifest.framing.clone());
            }
            let model = model.with_adapter(&adapter)?.remembering();
            adapted = Some(Variant { model, template, framing });
        }
        Ok(Self {
            config,
            tokenizer,
            base: Variant {
                model: model.remembering(),
                template: Template::default(),
                framing: Framing::default(),
            },
            adapted,
        })
    }

    pub fn prompt(&self, Query { question, setting }: &Query) -> Result<Prompt> {
        let Variant { template, framing, .. } = self.variant(*setting);
        let prompting = Prompting::new(setting.method, *template)?.keep_order(setting.keep_order);
        Prompter::new(&self.config, &self.tokenizer, prompting).framed(framing).prompt(question)
    }

    pub async fn score(&self, prompt: Prompt, setting: Setting) -> Result<Outcome> {
        let (started, mut passes) = (js_sys::Date::now(), 0);
        let scores = self.variant(setting).model.score(&[prompt], |_| passes += 1).await?.remove(0);
        Ok(Outcome { scores, passes, milliseconds: js_sys::Date::now() - started })
    }

    fn variant(&self, setting: Setting) -> &Variant {
        self.adapted.as_ref().filter(|_| setting.uses_adapter).unwrap_or(&self.base)
    }
}

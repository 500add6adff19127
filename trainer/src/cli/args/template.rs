//! The value of `--template`: a built-in template's name, or a file.

use std::ffi::OsStr;
use std::path::{Path, PathBuf};

use anyhow::Result;
use anyorder_shared::{Template, TemplateChoice};
use clap::builder::{PossibleValue, TypedValueParser, ValueParserFactory};

use super::one_of;
use crate::store::template;

#[derive(Clone)]
pub enum TemplateArgument {
    BuiltIn(Template),
    File(PathBuf),
}

/// Takes a file, and otherwise parses and lists these templates' names as any other choice does.
#[derive(Clone)]
pub struct Parser(&'static [Template]);

impl TemplateArgument {
    /// What `text` names, unless it is neither a template's name nor looks like a file.
    pub fn of(text: &OsStr) -> Option<Self> {
        let path = Path::new(text);
        let is_file = path.extension().is_some_and(|ending| ending == "toml")
            || path.exists() && !path.is_dir();
        let built_in = text.to_str().and_then(|name| name.parse().ok()).map(Self::BuiltIn);
        built_in.or_else(|| is_file.then(|| Self::File(path.into())))
    }

    /// A parser that takes no built-in template but these.
    pub fn among(templates: &'static [Template]) -> Parser {
        Parser(templates)
    }

    pub fn load(&self) -> Result<TemplateChoice> {
        Ok(match self {
            Self::BuiltIn(template) => (*template).into(),
            Self::File(path) => TemplateChoice::Custom(template::read(path)?.into()),
        })
    }

    pub fn load_if_given(given: &Option<Self>) -> Result<Option<TemplateChoice>> {
        given.as_ref().map(Self::load).transpose()
    }
}

impl Parser {
    fn names(&self) -> impl TypedValueParser<Value = Template> {
        one_of(self.0, Template::name, Template::summary)
    }
}

impl ValueParserFactory for TemplateArgument {
    type Parser = Parser;

    fn value_parser() -> Parser {
        Parser(Template::ALL)
    }
}

impl TypedValueParser for Parser {
    type Value = TemplateArgument;

    fn parse_ref(
        &self,
        command: &clap::Command,
        argument: Option<&clap::Arg>,
        text: &OsStr,
    ) -> Result<TemplateArgument, clap::Error> {
        match TemplateArgument::of(text) {
            Some(file @ TemplateArgument::File(_)) => Ok(file),
            _ => self.names().parse_ref(command, argument, text).map(TemplateArgument::BuiltIn),
        }
    }

    fn possible_values(&self) -> Option<Box<dyn Iterator<Item = PossibleValue> + '_>> {
        Some(Box::new(Vec::from_iter(self.names().possible_values()?).into_iter()))
    }
}

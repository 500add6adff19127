//! The elements of an XML document, taken one tree at a time so that each has a line and a limit.
//!
//! A document type is never read, so no entity is fetched or expanded.

use quick_xml::escape::resolve_xml_entity;
use quick_xml::events::{BytesStart, Event};
use quick_xml::{Reader, XmlVersion};

use crate::format::{Reason, at, limits};
use crate::{Error, Result};

/// The elements in which Moodle and QTI hold what a person reads.
const TEXTS: [&str; 4] = ["text", "mattext", "matemtext", "mat_formattedtext"];
/// The elements in which Moodle and QTI embed pictures. Their content is not kept.
const EMBEDDED: [&str; 3] = ["file", "image_base64", "matimage"];

#[derive(Default)]
pub struct Element {
    /// The name without any namespace.
    pub name: String,
    pub line: usize,
    /// The text directly within it.
    pub text: String,
    pub children: Vec<Element>,
    attributes: Vec<(String, String)>,
    /// An entity in its text that XML does not define.
    entity: Option<String>,
}

impl Element {
    pub fn attribute(&self, name: &str) -> Option<&str> {
        self.attributes.iter().find(|(own, _)| own == name).map(|(_, value)| value.as_str())
    }

    pub fn child(&self, name: &str) -> Option<&Self> {
        self.children.iter().find(|child| child.name == name)
    }

    /// The elements within it, in the document's order, for which `is_wanted` holds. What lies
    /// within one of those is not searched.
    pub fn find(&self, is_wanted: &dyn Fn(&Self) -> bool) -> Vec<&Self> {
        let each = self.children.iter();
        each.flat_map(|child| if is_wanted(child) { vec![child] } else { child.find(is_wanted) })
            .collect()
    }

    pub fn named(&self, name: &str) -> Vec<&Self> {
        self.find(&|element| element.name == name)
    }

    pub fn is_text(&self) -> bool {
        TEXTS.contains(&self.name.as_str())
    }

    /// Fails if a text within it lacks a piece: an entity that XML does not define, or an element.
    /// Feedback is never read, so it may hold anything.
    pub fn check_texts(&self) -> Result<(), Reason> {
        if self.name.ends_with("feedback") || self.name == "hint" {
            return Ok(());
        }
        if let Some(name) = &self.entity {
            return Err(format!("the entity &{name}; is not XML's own, and is never looked up"));
        }
        match self.children.first() {
            Some(Self { name, .. }) if self.is_text() => Err(format!(
                "a text holds the element <{name}>; its HTML must be escaped, or in CDATA"
            )),
            _ => self.children.iter().try_for_each(Self::check_texts),
        }
    }
}

pub struct Elements<'a> {
    text: &'a str,
    reader: Reader<&'a [u8]>,
    /// The line that the byte at `counted` is on.
    line: usize,
    counted: usize,
    depth: usize,
}

impl<'a> Elements<'a> {
    pub fn new(text: &'a str) -> Self {
        let mut reader = Reader::from_str(text);
        reader.config_mut().expand_empty_elements = true;
        Self { text, reader, line: 1, counted: 0, depth: 0 }
    }

    /// Opens the root, and returns its name.
    pub fn root(&mut self) -> Result<String> {
        loop {
            match self.event()? {
                Event::Start(start) => return Ok(start.local_name().into_inner().into()),
                Event::Eof => return Err(self.broken("it has no element")),
                _ => {}
            }
        }
    }

    /// The next element with one of these names, at any depth.
    pub fn next_named(&mut self, names: &[&str]) -> Result<Option<Element>> {
        loop {
            match self.event()? {
                Event::Start(start)
                    if names.iter().any(|name| start.local_name().into_inner() == *name) =>
                {
                    return self.element(&start, self.line, &mut 0).map(Some);
                }
                Event::Eof => return Ok(None),
                _ => {}
            }
        }
    }

    /// Reads up to the end of the element that `start` opens. `bytes` counts what is kept of the
    /// row, which begins on the line `row`.
    fn element(&mut self, start: &BytesStart, row: usize, bytes: &mut usize) -> Result<Element> {
        *bytes += start.len();
        limits::check_row(*bytes).map_err(at(row))?;
        let name = start.local_name().into_inner().to_owned();
        let mut element = Element { name, line: self.line, ..Element::default() };
        for attribute in start.attributes() {
            let attribute = attribute.map_err(|error| self.broken(error))?;
            let value = attribute.normalized_value(XmlVersion::Implicit1_0);
            let value = value.unwrap_or_else(|_| attribute.value.clone());
            element.attributes.push((attribute.key.local_name().into_inner().into(), value.into()));
            limits::check_columns(element.attributes.len()).map_err(at(row))?;
        }
        loop {
            let before = element.text.len();
            match self.event()? {
                Event::Start(child) => element.children.push(self.element(&child, row, bytes)?),
                Event::End(_) | Event::Eof => return Ok(element),
                _ if EMBEDDED.contains(&element.name.as_str()) => {}
                Event::Text(text) => element.text += &text,
                Event::CData(text) => element.text += &text,
                Event::GeneralRef(name) => {
                    match (name.resolve_char_ref(), resolve_xml_entity(&name)) {
                        (Ok(Some(letter)), _) => element.text.push(letter),
                        (_, Some(text)) => element.text += text,
                        _ => element.entity = Some(name.chars().take(40).collect()),
                    }
                }
                _ => {}
            }
            *bytes += element.text.len() - before;
            limits::check_row(*bytes).map_err(at(row))?;
        }
    }

    /// The next event. [`Self::line`] is then the line on which it starts.
    fn event(&mut self) -> Result<Event<'a>> {
        let start = (self.reader.buffer_position() as usize).clamp(self.counted, self.text.len());
        let passed = &self.text.as_bytes()[self.counted..start];
        self.line += passed.iter().filter(|&&byte| byte == b'\n').count();
        self.counted = start;
        let event = self.reader.read_event().map_err(|error| self.broken(error))?;
        match event {
            Event::Start(_) => self.depth += 1,
            Event::End(_) => self.depth = self.depth.saturating_sub(1),
            Event::Eof if self.depth > 0 => return Err(self.broken("it is cut off")),
            _ => {}
        }
        limits::check_depth(self.depth).map_err(at(self.line))?;
        Ok(event)
    }

    fn broken(&self, cause: impl std::fmt::Display) -> Error {
        at(self.line)(format!("the XML is broken: {cause}"))
    }
}

//! What people see an entry as. A key has only what tells an entry from those of its own method,
//! whereas a label has all that the entries differ in.

use anyorder_shared::RunSpec;

use super::EntryRecord;

/// What a label is made from.
pub struct Traits<'a> {
    /// The method, with any `:FITTED`.
    pub method: String,
    /// The adapter's name, and what tells it from another of that name.
    pub adapter: (String, Option<&'a str>),
    pub spec: &'a RunSpec,
    /// What else to say of the entry, such as its model.
    pub ending: String,
}

impl<'a> Traits<'a> {
    pub fn of(entry: &'a EntryRecord) -> Self {
        let EntryRecord { key, spec, .. } = entry;
        let method = key.split(['+', '@']).next().unwrap_or(key);
        // Where two adapters have one name, the key has the path.
        let template = format!("@{}", spec.template_choice());
        let in_key = key[method.len()..].strip_prefix('+');
        let in_key = in_key.map(|rest| rest.rfind(&template).map_or(rest, |end| &rest[..end]));
        let adapter = in_key.or(spec.adapter.as_deref()).unwrap_or("none");
        Self {
            method: method.into(),
            adapter: (adapter.into(), entry.adapter_sha256.as_deref()),
            spec,
            ending: String::new(),
        }
    }
}

/// Labels of the form `METHOD+ADAPTER@TEMPLATE, 5-shot, chat`, with each part only if the entries
/// differ in it. No two are equal.
pub fn labels(all: &[Traits]) -> Vec<String> {
    let chat = |own: &Traits| if own.spec.framing.chat.is_some() { "chat" } else { "no chat" };
    let parts = [
        ("+", distinct_names(all.iter().map(|own| own.adapter.clone()))),
        ("@", template_names(all.iter().map(|own| own.spec))),
        (", ", all.iter().map(|own| format!("{}-shot", own.spec.framing.shots.len())).collect()),
        (", ", all.iter().map(|own| chat(own).into()).collect()),
    ];
    let label = |(index, own): (usize, &Traits)| {
        let varied = parts.iter().filter(|(_, names)| names.iter().any(|name| *name != names[0]));
        let shown = String::from_iter(varied.flat_map(|(mark, names)| [*mark, &names[index]]));
        (format!("{}{shown}{}", own.method, own.ending), index)
    };
    distinct_names(all.iter().enumerate().map(label))
}

/// The name of each spec's template, which tells it from an edited file of the same name.
pub fn template_names<'a>(specs: impl Iterator<Item = &'a RunSpec>) -> Vec<String> {
    let templates = specs.map(RunSpec::template_choice);
    distinct_names(templates.map(|template| (template.to_string(), template)))
}

/// Each thing's name, with `~2` and so on where an earlier thing that is not equal has that name.
pub fn distinct_names<T: PartialEq>(things: impl Iterator<Item = (String, T)>) -> Vec<String> {
    let mut known: Vec<(String, T)> = Vec::new();
    let name = |thing: (String, T)| {
        let namesakes = known.iter().filter(|other| other.0 == thing.0);
        let name = match namesakes.take_while(|other| other.1 != thing.1).count() {
            0 => thing.0.clone(),
            before => format!("{}~{}", thing.0, before + 1),
        };
        if !known.contains(&thing) {
            known.push(thing);
        }
        name
    };
    things.map(name).collect()
}

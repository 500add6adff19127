//! The plain text of the HTML and Markdown that learning platforms export.
//!
//! `writer` follows the tags, and `notation` and `list` write as text what a browser shows by layout.

mod list;
mod notation;
mod writer;

use std::collections::HashMap;
use std::sync::LazyLock;

use regex::{Captures, Regex};

use super::Draft;
use super::text::with_line_feeds;

/// A text as a person would read it.
#[derive(Default)]
pub struct Shown {
    pub text: String,
    /// Whether a picture, or other media, was left out of it.
    pub has_picture: bool,
    /// Whether it has a layout with no plain form, such as a matrix.
    has_lost_layout: bool,
    /// The markup that it was read from.
    source: String,
}

impl Shown {
    pub fn plain(text: &str) -> Self {
        Self { text: with_line_feeds(text.trim().into()).into_owned(), ..Self::default() }
    }

    pub fn picture() -> Self {
        Self { has_picture: true, ..Self::default() }
    }

    pub fn of_html(html: &str) -> Self {
        Self { source: html.trim().into(), ..writer::shown(html) }
    }

    /// Markdown reads well as it is, apart from its pictures and the HTML outside its code.
    pub fn of_markdown(markdown: &str) -> Self {
        static PARTS: LazyLock<Regex> = LazyLock::new(|| {
            let code = r"(?s:```.*?```)|`[^`]*`|(?m:^(?: {4}|\t).*)";
            let picture = r"!\[[^\[\]]*\](?:\([^()]*\)|\[[^\[\]]*\])";
            let tag = r"</?[a-zA-Z][a-zA-Z0-9]*(?:\s[^<>]*)?/?>";
            Regex::new(&format!("({code})|({picture})|({tag})|<")).expect("the pattern is fixed")
        });
        let html = PARTS.replace_all(markdown, |found: &Captures| match &found[0] {
            _ if found.get(2).is_some() => String::from("<img>"),
            tag if found.get(3).is_some() => tag.to_owned(),
            literal => literal.replace('&', "&amp;").replace('<', "&lt;"),
        });
        Self::of_html(&format!("<pre>{html}</pre>"))
    }

    /// Adds another text, on a line of its own.
    pub fn append(&mut self, other: Self) {
        if !self.text.is_empty() && !other.text.is_empty() {
            self.text.push('\n');
        }
        self.text += &other.text;
        self.source += &other.source;
        self.has_picture |= other.has_picture;
        self.has_lost_layout |= other.has_lost_layout;
    }
}

impl Draft {
    /// A question without an answer yet. One whose option is only a picture cannot be asked.
    pub fn of_shown(question: Shown, options: Vec<Shown>) -> Self {
        let all = || options.iter().chain([&question]);
        if all().any(|shown| shown.has_picture && shown.text.is_empty()) {
            return Self::skipped("a question whose text or option is a picture");
        }
        let doubts = [
            (
                all().any(|shown| shown.has_picture),
                "the question needs a picture, which the model does not get",
            ),
            (
                all().any(|shown| shown.has_lost_layout),
                "a formula or another layout has no plain form, and the model gets only its symbols",
            ),
            (
                differ_only_in_markup(&options),
                "two options differ only in markup, such as underlining, which the model does not get",
            ),
        ];
        let draft = Self::new(question.text, options.into_iter().map(|own| own.text).collect());
        let doubts = doubts.into_iter().filter(|(applies, _)| *applies);
        doubts.fold(draft, |draft, (_, notice)| draft.noting(notice))
    }
}

fn differ_only_in_markup(options: &[Shown]) -> bool {
    let mut sources = HashMap::new();
    let mut filled = options.iter().filter(|own| !own.text.is_empty());
    filled.any(|own| sources.insert(&own.text, &own.source).is_some_and(|was| *was != own.source))
}

#[cfg(test)]
mod tests {
    #[test]
    fn html_reads_as_a_browser_shows_it() {
        let cases = [
            (
                "<p>2 &lt; 5 &amp;\n caf&eacute;&nbsp;&#x732B;</p><p>or 1 < 2</p>",
                "2 < 5 & café 猫\nor 1 < 2",
            ),
            (
                "10<sup>-2</sup> H<sub>2</sub>O e<sup>i x</sup> 2<sup>nd</sup>",
                "10⁻² H₂O e^(i x) 2nd",
            ),
            ("<style>p > a {}</style><!-- x --><b title='a>b'>bo</b>ld", "bold"),
            ("Steps:<ol><li>mix<li>bake</ol><ul><li>eat</ul>", "Steps:\n1. mix\n2. bake\n- eat"),
            ("<table><tr><td>a</td><td>b</td></tr><tr><td>c</td></tr></table>", "a | b\nc"),
            ("<ol><li><p>mix</p></li></ol><p>Then</p>bake", "1. mix\nThen\nbake"),
            ("<table><tr><td><p>a</p></td><td><p>b</p></td></tr></table>", "a | b"),
            ("if x:<br>&nbsp;&nbsp;y", "if x:\n  y"),
            ("<pre>if x:\n  y</pre>", "if x:\n  y"),
            (r#"Is <img data-equation-content="x^2"> even?"#, "Is x^2 even?"),
            ("2<sup>3<sup>2</sup></sup> e<sup>x<sub>1</sub></sup>", "2^(3²) e^(x₁)"),
            ("2<span style='vertical-align: super'><span>3</span>4</span>5", "2³⁴5"),
            ("<ol type=I start=4><li>x<li value=9>y</ol>", "IV. x\nIX. y"),
            ("<ol style='list-style-type: lower-alpha;'><li>x<li>y</ol>", "a. x\nb. y"),
            ("<ol start=5><li>x<ul><li>y</ul><li>z</ol>", "5. x\n- y\n6. z"),
            ("<table><tr><th><th>A<tr><td>x<td>1</table>", "| A\nx | 1"),
            ("<dl><dt>cat<dd>pet</dl><section>a</section>b", "cat\npet\na\nb"),
            ("<span class=multilang>Dog</span><span class=multilang>Hund</span>?", "Dog / Hund?"),
            ("a<span style='display:none'>b</span>", "a"),
            ("<math><mfrac> <mn>1</mn> <mn>2</mn> </mfrac></math> of 8", "(1/2) of 8"),
            ("<math><msup><mn>2</mn><mn>2</mn></msup></math>", "2²"),
            ("<math><msqrt><mi>x</mi><mo>+</mo><mn>1</mn></msqrt></math>", "√(x+1)"),
            (
                "<math><semantics><mover><mi>x</mi><mo>-</mo></mover>\
                 <annotation encoding='application/x-tex'>\\bar x</annotation></semantics></math>",
                "\\bar x",
            ),
        ];
        for (html, text) in cases {
            let shown = super::Shown::of_html(html);
            assert_eq!((&*shown.text, shown.has_picture), (text, false));
            assert!(!shown.has_lost_layout, "{html}");
        }
    }
}

//! Powers, indices, fractions and roots, written on one line.

/// The characters that have a raised and a lowered form, and those forms.
const SCRIPTS: [&str; 3] = ["0123456789+-−–", "⁰¹²³⁴⁵⁶⁷⁸⁹⁺⁻⁻⁻", "₀₁₂₃₄₅₆₇₈₉₊₋₋₋"];

/// Writes raised or lowered text so that 10² cannot be taken for 102.
pub fn as_script(text: &str, is_raised: bool) -> String {
    let (forms, mark) = if is_raised { (SCRIPTS[1], '^') } else { (SCRIPTS[2], '_') };
    let form = |letter| match letter {
        ' ' => Some(' '),
        _ => forms.chars().nth(SCRIPTS[0].chars().position(|own| own == letter)?),
    };
    text.chars().map(form).collect::<Option<_>>().unwrap_or_else(|| match text {
        "st" | "nd" | "rd" | "th" => text.into(),
        _ if text.chars().count() == 1 => format!("{mark}{text}"),
        _ => format!("{mark}({text})"),
    })
}

/// Writes a MathML element, from its own `text` or the `parts` that its children became. It is
/// `None` if the element has no plain form.
pub fn of_mathml(name: &str, text: &str, parts: &[String]) -> Option<String> {
    Some(match (name, parts) {
        ("mtext", _) => text.into(),
        ("mspace", _) => " ".into(),
        ("mi" | "mn" | "mo" | "ms", _) | ("math", []) => text.trim().into(),
        ("math" | "mrow" | "mstyle" | "mpadded" | "semantics", _) => parts.concat(),
        // Without the brackets, 2½ would be 21/2.
        ("mfrac", [above, below]) => format!("({}/{})", grouped(above), grouped(below)),
        ("msup" | "msub", [base, script]) => grouped(base) + &as_script(script, name == "msup"),
        ("msubsup", [base, low, high]) => {
            grouped(base) + &as_script(low, false) + &as_script(high, true)
        }
        ("msqrt", _) => format!("√({})", parts.concat()),
        ("mroot", [base, degree]) => format!("{}^(1/{})", grouped(base), grouped(degree)),
        ("mfenced", _) => format!("({})", parts.join(", ")),
        _ => return None,
    })
}

/// Brackets all but a number or a single symbol.
fn grouped(part: &str) -> String {
    let is_number = part.chars().all(|letter| letter.is_ascii_digit() || letter == '.');
    if is_number || part.chars().count() == 1 { part.into() } else { format!("({part})") }
}

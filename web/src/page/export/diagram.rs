//! A prompt's attention mask and position ids: a row for each token.

use anyorder_shared::Question;
use anyorder_shared::site::{Diagram, DrawnToken};

use super::svg::{Paint, Svg, clipped};
use crate::part::marks::Marks;

/// The width at which it is saved. A narrower screen gets a narrower mask, and the same type.
pub const FULL_WIDTH: f64 = 592.0;
const LETTERS: f64 = 12.0;
/// Rows shrink to fit this height, but not below the height of their type.
const HEIGHT: f64 = 520.0;
const TOP: f64 = 24.0;
const MASK_LEFT: f64 = 104.0;
/// The room between the mask and the bars, where the positions' numbers are.
const GAP: f64 = 32.0;

pub fn draw(Diagram(tokens): &Diagram, question: &Question, width: f64) -> String {
    let positions_width = 0.22 * (width - MASK_LEFT - GAP);
    let mask_width = width - MASK_LEFT - GAP - positions_width;
    let positions_left = width - positions_width;
    let marks = Marks::of(question.options());
    let mark = |token: &DrawnToken| marks.get(&question.options()[token.option?]);
    let paint = |token: &DrawnToken, plain| mark(token).map_or(plain, Paint::Mark);
    let (count, mut svg) = (tokens.len() as f64, Svg::default());
    let (column, row) = (mask_width / count, (HEIGHT / count).clamp(LETTERS + 2.0, 17.0));
    let height = row * count;
    svg.text([MASK_LEFT - 8.0, 14.0], LETTERS, "end", Paint::Ink, "Token");
    svg.text([MASK_LEFT, 14.0], LETTERS, "start", Paint::Ink, "What it sees");
    svg.text([width, 14.0], LETTERS, "end", Paint::Ink, "Position");
    svg.rectangle([MASK_LEFT, TOP, mask_width, height], Paint::Track);

    for (index, token) in tokens.iter().enumerate() {
        let top = TOP + row * index as f64;
        let baseline = top + row / 2.0 + LETTERS / 3.0;
        if let Some(mark) = mark(token) {
            svg.text([8.0, baseline], LETTERS, "middle", Paint::Mark(mark), &mark.glyph());
        }
        let text = label(token);
        svg.text([MASK_LEFT - 8.0, baseline], LETTERS, "end", paint(token, Paint::Muted), &text);
        for seen in &token.sees {
            let mut first = seen.start;
            for run in tokens[seen.clone()].chunk_by(|a, b| a.option == b.option) {
                let [left, width] = [first, run.len()].map(|tokens| column * tokens as f64);
                svg.rectangle([MASK_LEFT + left, top, width, row], paint(&run[0], Paint::Faint));
                first += run.len();
            }
        }
        svg.rectangle([MASK_LEFT, top - 0.5, mask_width, 1.0], Paint::Paper);
        let position = token.position.to_string();
        svg.text(
            [positions_left - 6.0, baseline],
            LETTERS,
            "end",
            paint(token, Paint::Muted),
            &position,
        );
        let length = positions_width * (token.position + 1) as f64 / count;
        svg.rectangle(
            [positions_left, top + 0.2 * row, length, 0.6 * row],
            paint(token, Paint::Faint),
        );
    }
    for line in (1..tokens.len()).filter(|_| column >= 4.0) {
        svg.rectangle([MASK_LEFT + column * line as f64 - 0.5, TOP, 1.0, height], Paint::Paper);
    }
    svg.finish([width, TOP + height + 4.0], &describe(tokens, question))
}

/// A token that is part of a character has that character, and which part it is.
fn label(token: &DrawnToken) -> String {
    let text = token.text.replace('\n', "↵");
    // Chinese and Japanese characters are twice as wide as Latin letters.
    let room = |letters: usize| if text.is_ascii() { letters } else { letters.div_ceil(2) };
    match token.part {
        Some([number, count]) => format!("{} {number}/{count}", clipped(&text, room(8))),
        None => clipped(&text, room(12)),
    }
}

fn describe(tokens: &[DrawnToken], question: &Question) -> String {
    let of_option = |(slot, option): (usize, &String)| {
        let first = tokens.iter().find(|token| token.option == Some(slot))?;
        let seen = first.sees.iter().flat_map(|seen| &tokens[seen.clone()]);
        let mut others =
            Vec::from_iter(seen.filter_map(|token| token.option.filter(|&option| option != slot)));
        others.dedup();
        let option = clipped(option, 40);
        Some(format!(
            "{option} starts at position {} and sees {} of the other options.",
            first.position,
            others.len()
        ))
    };
    let options = question.options().iter().enumerate().filter_map(of_option);
    format!(
        "Attention mask and positions of {} tokens. {}",
        tokens.len(),
        Vec::from_iter(options).join(" ")
    )
}

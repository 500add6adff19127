//! A prompt's attention mask and position ids: a row for each token.

use anyorder_shared::Question;
use anyorder_shared::site::{Diagram, DrawnToken};

use super::svg::{Paint, Svg, clipped};
use crate::part::marks::Marks;

/// Rows shrink to fit this height, but not so far that they cannot be read.
const HEIGHT: f64 = 520.0;
const TOP: f64 = 24.0;
const MASK_LEFT: f64 = 112.0;
const MASK_WIDTH: f64 = 340.0;
const POSITIONS_LEFT: f64 = MASK_LEFT + MASK_WIDTH + 36.0;
const POSITIONS_WIDTH: f64 = 100.0;

pub fn draw(Diagram(tokens): &Diagram, question: &Question) -> String {
    let marks = Marks::of(question.options());
    let mark = |token: &DrawnToken| marks.get(&question.options()[token.option?]);
    let paint = |token: &DrawnToken, plain| mark(token).map_or(plain, Paint::Mark);
    let (count, mut svg) = (tokens.len() as f64, Svg::default());
    let (column, row) = (MASK_WIDTH / count, (HEIGHT / count).clamp(9.0, 17.0));
    let (height, letters) = (row * count, row.min(12.5));
    svg.text([MASK_LEFT - 8.0, 14.0], 12.0, "end", Paint::Ink, "Token");
    svg.text([MASK_LEFT, 14.0], 12.0, "start", Paint::Ink, "The tokens that it sees");
    svg.text([POSITIONS_LEFT - 22.0, 14.0], 12.0, "start", Paint::Ink, "Its position");
    svg.rectangle([MASK_LEFT, TOP, MASK_WIDTH, height], Paint::Track);

    for (index, token) in tokens.iter().enumerate() {
        let top = TOP + row * index as f64;
        let baseline = top + row / 2.0 + letters / 3.0;
        if let Some(mark) = mark(token) {
            svg.text([8.0, baseline], 0.8 * letters, "middle", Paint::Mark(mark), &mark.glyph());
        }
        let text = clipped(&token.text.replace('\n', "↵"), 11);
        svg.text([MASK_LEFT - 8.0, baseline], letters, "end", paint(token, Paint::Muted), &text);
        for seen in &token.sees {
            let mut first = seen.start;
            for run in tokens[seen.clone()].chunk_by(|a, b| a.option == b.option) {
                let [left, width] = [first, run.len()].map(|tokens| column * tokens as f64);
                svg.rectangle([MASK_LEFT + left, top, width, row], paint(&run[0], Paint::Faint));
                first += run.len();
            }
        }
        svg.rectangle([MASK_LEFT, top - 0.5, MASK_WIDTH, 1.0], Paint::Paper);
        let position = token.position.to_string();
        svg.text(
            [POSITIONS_LEFT - 6.0, baseline],
            11.0,
            "end",
            paint(token, Paint::Muted),
            &position,
        );
        let length = POSITIONS_WIDTH * (token.position + 1) as f64 / count;
        svg.rectangle(
            [POSITIONS_LEFT, top + 0.2 * row, length, 0.6 * row],
            paint(token, Paint::Faint),
        );
    }
    for line in (1..tokens.len()).filter(|_| column >= 4.0) {
        svg.rectangle([MASK_LEFT + column * line as f64 - 0.5, TOP, 1.0, height], Paint::Paper);
    }
    svg.finish(
        [POSITIONS_LEFT + POSITIONS_WIDTH + 4.0, TOP + height + 4.0],
        &describe(tokens, question),
    )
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

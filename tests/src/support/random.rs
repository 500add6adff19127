//! Seeded property tests and fuzzing. `ANYORDER_FUZZ=SEED` runs other cases, 100 times as many.

use proptest::strategy::Strategy;
use proptest::test_runner::{Config, RngSeed, TestRunner};

const CASES: u32 = 200;
/// What tends to break a parser or a loader.
const SHARP: [&[u8]; 22] = [
    b"\"",
    b"\\",
    b"\n",
    b",",
    b"{",
    b"}",
    b"[",
    b"]",
    b"%",
    b"<",
    b"\0",
    b"\xff",
    b"\xc3\xa9",
    b"0",
    b"-1",
    b"1e999",
    b"65536",
    b"4294967295",
    b"18446744073709551615",
    b"null",
    b"\xff\xff\xff\x7f",
    b"\xf0\x9f\x90\x88",
];

/// `check` asserts. A failure is shrunk to the smallest input that shows it.
#[track_caller]
pub fn holds<S: Strategy>(inputs: S, check: impl Fn(S::Value)) {
    let seed = std::env::var("ANYORDER_FUZZ").ok().map(|seed| seed.parse().unwrap());
    let config = Config {
        cases: if seed.is_some() { 100 * CASES } else { CASES },
        rng_seed: RngSeed::Fixed(seed.unwrap_or(0)),
        failure_persistence: None,
        ..Config::default()
    };
    let outcome = TestRunner::new(config).run(&inputs, |input| {
        check(input);
        Ok(())
    });
    outcome.unwrap_or_else(|failure| panic!("{failure}"));
}

/// With up to three places flipped, cut, repeated or replaced.
pub fn damaged(whole: &[u8], random: &mut fastrand::Rng) -> Vec<u8> {
    let mut bytes = whole.to_vec();
    for _ in 0..random.usize(1..4) {
        let start = random.usize(..=bytes.len());
        let span = start..bytes.len().min(start + random.usize(..12));
        let sharp = SHARP[random.usize(..SHARP.len())];
        let (span, new) = match random.u8(..12) {
            0 => (start..bytes.len(), Vec::new()),
            1 => (span, Vec::new()),
            2 => (start..start, bytes[span].to_vec()),
            3 | 4 => (start..start, sharp.into()),
            5 | 6 => (start..bytes.len().min(start + sharp.len()), sharp.into()),
            7..10 => (number_from(&bytes, start), sharp.into()),
            _ if start < bytes.len() => {
                (start..start + 1, vec![bytes[start] ^ 1 << random.u8(..8)])
            }
            _ => continue,
        };
        bytes.splice(span, new);
    }
    bytes
}

/// The first run of digits, whose replacement keeps JSON and XML well formed.
fn number_from(bytes: &[u8], from: usize) -> std::ops::Range<usize> {
    let start = from + bytes[from..].iter().position(u8::is_ascii_digit).unwrap_or(0);
    start..start + bytes[start..].iter().take_while(|byte| byte.is_ascii_digit()).count()
}

//! Whatever the text and the values, an expression gives a result or an error, and soon.

use expression::Type;

use crate::fuzz::{self, Case};
use crate::generator::{Generator, SORTS};
use crate::sample::Sample;

const WORDS: &str = "( ) , ' \" . :: : - * / % || [ ] -- /* $$ \\ é 😀 \0 NULL NOT AND IN IS AS FROM FOR \
    CASE WHEN END LIKE ESCAPE BETWEEN INTERVAL DAY DATE CAST ARRAY OVER ANY 0 '' 1e 1e9999 1e-9999 \
    9223372036854775807 -9223372036854775808 'NaN' 'infinity' '0001-01-01' '9999-12-31'";

/// What goes before and after a value, where the parser has more than one way to read on.
const WRAPPINGS: &str = "(_); (_, 1); abs(_); f(a => _); NOT _; NOT (_); - _; cast(_ AS int); cast(_); \
    try_cast(_ AS int); convert(_, int); ceil(_); floor(_, 1, 2); trim(_); trim(_ FROM s1); position(_ IN s1); \
    position(_); substr(_, 1); substring(_ FROM 1); extract(day FROM _); extract(_); overlay(_); \
    CASE _ WHEN 1 THEN 1 END; CASE WHEN _ THEN 1 END; CASE (_); INTERVAL _; INTERVAL (_) DAY; DATE _; date(_); \
    ARRAY[_]; ARRAY(_); [_]; s1[_]; s1.f(_); 1 IN (_); 1 = ANY(_); 1 BETWEEN _ AND 2; exists(_); struct(_); \
    current_time(_); f() OVER (ORDER BY _); f(1 ORDER BY _); f() FILTER (WHERE _); t1 AT TIME ZONE _";

fn sample(case: &mut Case) -> Sample {
    let (mut generator, mut sample) = (Generator(case.random.fork()), Sample::default());
    for (sort, of, _) in SORTS {
        let valid = generator.value(sort);
        let damaged = case.damaged(valid.as_bytes());
        let other = case.random.choice([of, Type::Untyped]).unwrap();
        sample = sample.with(&format!("{sort}1"), of, valid).with(
            &format!("{sort}2"),
            other,
            String::from_utf8_lossy(&damaged).as_bytes(),
        );
    }
    sample
}

fn with_other_words(case: &mut Case, valid: &str) -> String {
    let mut parts = Vec::from_iter(valid.split_inclusive([' ', '(', ')', ',']));
    let words = Vec::from_iter(WORDS.split_inclusive(' '));
    for _ in 0..case.random.u8(1..4) {
        let at = case.random.usize(..parts.len());
        let word = *case.random.choice(&words).unwrap();
        match case.random.bool() {
            true => parts[at] = word,
            false => parts.insert(at, word),
        }
    }
    parts.concat()
}

fn nested(wrapping: &str, depth: usize, inside: &str) -> String {
    let (before, after) = wrapping.rsplit_once('_').unwrap();
    format!("{}{inside}{}", before.repeat(depth), after.repeat(depth))
}

#[test]
fn damaged_expressions_and_values_take_bounded_time_and_memory() {
    let wrappings = Vec::from_iter(WRAPPINGS.split("; "));
    for mut case in fuzz::cases(2_000) {
        let sort = case.random.choice(SORTS).unwrap().0;
        let valid = Generator(case.random.fork()).expression(sort, 2);
        let text = match case.random.u8(..8) {
            0..3 => valid,
            3..5 => String::from_utf8_lossy(&case.damaged(valid.as_bytes())).into_owned(),
            5..7 => with_other_words(&mut case, &valid),
            _ => (0..case.random.u8(1..60)).fold(valid, |inside, _| {
                nested(case.random.choice(&wrappings).unwrap(), 1, &inside)
            }),
        };
        sample(&mut case).outcome(&text);
        // These may be asked for any length up to the limit on text.
        if !text.contains("pad") && !text.contains("repeat") {
            case.assert_memory_fits(text.as_bytes());
        }
    }
}

#[test]
fn a_mistake_deep_inside_any_form_is_refused_without_trying_each_way_at_each_level() {
    let forms = WRAPPINGS.split("; ");
    for (text, case) in fuzz::each(forms.flat_map(|it| [40, 300].map(|n| nested(it, n, "1 +,")))) {
        let outcome = Sample::default().outcome(&text);
        assert!(outcome.starts_with("parse: "), "{text}: {outcome}");
        case.assert_memory_fits(text.as_bytes());
    }
}

//! minijinja's settings. Nothing here reads a clock, a file or a random number.

use std::sync::LazyLock;

use minijinja::{
    AutoEscape, Environment, State, UndefinedBehavior, Value, filters, syntax::SyntaxConfig,
    value::Rest,
};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};

use super::operator::{self, COMPARE, CONDITION, JOIN, text};

/// Steps for one evaluation. Text and lists spend it by their size, so it bounds memory too.
const FUEL: u64 = 100_000;
const URL_SYNTAX: &AsciiSet = &NON_ALPHANUMERIC.remove(b'_').remove(b'-').remove(b'.');

pub(super) static FOR_TEXT: LazyLock<Environment<'static>> = LazyLock::new(|| {
    let mut environment = Environment::new();
    let syntax = SyntaxConfig::builder().keep_trailing_newline(true).build();
    environment.set_syntax(syntax.expect("the delimiters are the default ones"));
    environment.set_undefined_behavior(UndefinedBehavior::Strict);
    environment.set_auto_escape_callback(|_| AutoEscape::None);
    environment.set_debug(false);
    environment.set_fuel(Some(FUEL));
    environment.set_formatter(|output, _, value| Ok(output.write_str(&text(value))?));
    environment.remove_global("debug");
    add_operators(&mut environment);
    teach_filters_null(&mut environment);
    super::dates::add_filters(&mut environment);
    environment
});

pub(super) static FOR_URLS: LazyLock<Environment<'static>> = LazyLock::new(|| {
    let mut environment = FOR_TEXT.clone();
    environment.set_formatter(|output, _, value| {
        let encoded = utf8_percent_encode(&text(value), URL_SYNTAX).to_string();
        Ok(output.write_str(&encoded)?)
    });
    environment
});

fn add_operators(environment: &mut Environment<'static>) {
    environment.add_function(COMPARE, operator::compare_chain);
    environment.add_function(JOIN, operator::join);
    environment.add_function(CONDITION, operator::condition);
    environment.add_filter("bool", |state: &State, value: Value| {
        filters::bool(state, &operator::condition(value))
    });
    let tests: [&[&'static str]; 7] = [
        &["==", "eq", "equalto"],
        &["!=", "ne"],
        &["<", "lt", "lessthan"],
        &["<=", "le"],
        &[">", "gt", "greaterthan"],
        &[">=", "ge"],
        &["in"],
    ];
    for names in tests {
        for name in names {
            environment.add_test(*name, move |state: &State, a: &Value, b: &Value| {
                operator::compare(state, a, names[0], b)
            });
        }
    }
}

/// Text filters see null as empty text, and `default` replaces it.
fn teach_filters_null(environment: &mut Environment<'static>) {
    let as_text: fn(&Value) -> Value = |value| text(value).as_ref().into();
    let as_missing: fn(&Value) -> Value = |value| match value.is_none() {
        true => Value::UNDEFINED,
        false => value.clone(),
    };
    for (name, builtin, prepare) in [
        ("string", Value::from_function(filters::string), as_text),
        ("upper", Value::from_function(filters::upper), as_text),
        ("lower", Value::from_function(filters::lower), as_text),
        ("title", Value::from_function(filters::title), as_text),
        (
            "capitalize",
            Value::from_function(filters::capitalize),
            as_text,
        ),
        ("trim", Value::from_function(filters::trim), as_text),
        ("replace", Value::from_function(filters::replace), as_text),
        (
            "default",
            Value::from_function(filters::default),
            as_missing,
        ),
        ("d", Value::from_function(filters::default), as_missing),
    ] {
        environment.add_filter(name, move |state: &mut State, mut args: Rest<Value>| {
            let is_plain =
                |value: &&mut Value| !value.is_undefined() && value.as_object().is_none();
            if let Some(value) = args.first_mut().filter(is_plain) {
                *value = prepare(value);
            }
            builtin.call(state, &args)
        });
    }
}

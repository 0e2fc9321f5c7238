//! What comparisons, `~` and conditions mean where text meets numbers, booleans and null.

use std::borrow::Cow;

use minijinja::{
    Error, ErrorKind, State, Value,
    value::{Rest, ValueKind},
};

use super::MAX_VALUE_BYTES;

pub(super) const COMPARE: &str = "__compare";
pub(super) const JOIN: &str = "__join";
pub(super) const CONDITION: &str = "__condition";

pub(crate) fn number(text: &str) -> Option<Value> {
    let text = text.trim();
    let whole = text.parse::<i128>().map(Value::from).ok();
    let finite = || text.parse::<f64>().ok().filter(|number| number.is_finite());
    whole.or_else(|| finite().map(Value::from))
}

pub(crate) fn boolean(text: &str) -> Option<bool> {
    text.trim().to_ascii_lowercase().parse().ok()
}

/// A value as templates print it.
pub(super) fn text(value: &Value) -> Cow<'_, str> {
    match value.kind() {
        ValueKind::None => "".into(),
        ValueKind::Bool => value.is_true().to_string().into(),
        _ => value
            .as_str()
            .map_or_else(|| value.to_string().into(), Cow::from),
    }
}

/// Makes the texts `false` and `0` false, and leaves every other value as it is.
pub(super) fn condition(value: Value) -> Value {
    match value.as_str() {
        Some(text) if text.trim() == "0" || boolean(text) == Some(false) => false.into(),
        _ => value,
    }
}

pub(super) fn join(state: &State, parts: Rest<Value>) -> Result<String, Error> {
    let mut joined = String::new();
    for part in parts.iter() {
        if part.is_none() || part.kind() == ValueKind::Bool {
            joined += &text(part);
        } else {
            joined += &text(&minijinja::filters::string(state, part)?);
        }
        if joined.len() > MAX_VALUE_BYTES {
            return Err(ErrorKind::OutOfFuel.into());
        }
    }
    Ok(joined)
}

/// Takes values with an operator between each two, as in `1 < x <= 3`.
pub(super) fn compare_chain(state: &State, chain: Rest<Value>) -> Result<bool, Error> {
    for link in chain.windows(3).step_by(2) {
        if !compare(state, &link[0], &text(&link[1]), &link[2])? {
            return Ok(false);
        }
    }
    Ok(true)
}

pub(super) fn compare(state: &State, a: &Value, operator: &str, b: &Value) -> Result<bool, Error> {
    if a.is_undefined() || b.is_undefined() {
        return Err(ErrorKind::UndefinedError.into());
    }
    match operator {
        "==" => equal(a, b),
        "!=" => Ok(!equal(a, b)?),
        "in" => contains(state, b, a),
        "not in" => Ok(!contains(state, b, a)?),
        _ if a.is_none() || b.is_none() => Ok(false),
        _ => {
            let as_number = |value: &Value| value.as_str().and_then(number);
            let (a, b) = match as_number(a).zip(as_number(b)) {
                Some(numbers) => numbers,
                None => (like(a, b)?, like(b, a)?),
            };
            if a.kind() != b.kind() {
                let kinds = format!("a {} cannot be ranked against a {}", a.kind(), b.kind());
                return Err(Error::new(ErrorKind::InvalidOperation, kinds));
            }
            Ok(match operator {
                "<" => a < b,
                "<=" => a <= b,
                ">" => a > b,
                _ => a >= b,
            })
        }
    }
}

fn equal(a: &Value, b: &Value) -> Result<bool, Error> {
    Ok(like(a, b)? == like(b, a)?)
}

fn contains(state: &State, container: &Value, item: &Value) -> Result<bool, Error> {
    match container.kind() {
        ValueKind::None => Ok(false),
        ValueKind::String => Ok(!item.is_none() && text(container).contains(&*text(item))),
        ValueKind::Seq | ValueKind::Iterable | ValueKind::Map => {
            // The filter spends fuel on each item, which a loop of ours would not.
            let items = minijinja::filters::list(state, container.clone())?;
            let mut outcome = Ok(false);
            for candidate in items.try_iter()? {
                match equal(item, &candidate) {
                    Ok(true) => return Ok(true),
                    Err(error) if item.as_str().is_some() => outcome = Err(error),
                    _ => {}
                }
            }
            outcome
        }
        kind => Err(Error::new(
            ErrorKind::InvalidOperation,
            format!("`in` needs a list or text on its right, not a {kind}"),
        )),
    }
}

/// Reads text as the number or boolean that it is compared with, or refuses.
fn like(value: &Value, other: &Value) -> Result<Value, Error> {
    let (read, wanted, advice) = match (value.as_str(), other.kind()) {
        (Some(text), ValueKind::Number) => (number(text), "a number", ", or write `| int(0)`"),
        (Some(text), ValueKind::Bool) => (boolean(text).map(Value::from), "true or false", ""),
        _ => return Ok(value.clone()),
    };
    read.ok_or_else(|| {
        let shown: String = text(value).chars().take(40).collect();
        let detail = format!("the text {shown:?} is not {wanted}; compare it with text{advice}");
        Error::new(ErrorKind::InvalidOperation, detail)
    })
}

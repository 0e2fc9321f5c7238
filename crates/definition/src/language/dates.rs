//! Filters that calculate with dates. A date is text, such as `2027-01-31`, and null stays null.

use jiff::{
    Span, Timestamp,
    civil::{Date, DateTime},
    fmt::strtime,
    tz::Offset,
};
use minijinja::{Environment, Error, ErrorKind, Value};

use super::{
    operator::{number, text},
    token::{Token, word_at},
};

pub(super) fn add_filters(environment: &mut Environment<'static>) {
    environment.add_filter("add_days", |value: &Value, days: &Value| {
        shift(value, days, Span::try_days)
    });
    environment.add_filter("add_months", |value: &Value, months: &Value| {
        shift(value, months, Span::try_months)
    });
    environment.add_filter("month_start", |value: &Value| {
        with_time(value, |it| Ok(written(it.date().first_of_month())))
    });
    environment.add_filter("month_end", |value: &Value| {
        with_time(value, |it| Ok(written(it.date().last_of_month())))
    });
    environment.add_filter("weekday", |value: &Value| {
        with_time(value, |it| Ok(it.weekday().to_monday_one_offset().into()))
    });
    environment.add_filter("format_date", |value: &Value, pattern: &str| {
        with_time(value, |it| format(pattern, it).map(Value::from))
    });
}

/// Refuses a call that could never work. The token at `index` is a filter's name.
pub(super) fn check_call(tokens: &[Token<'_>], index: usize) -> Result<(), String> {
    let name = tokens[index].text;
    let example = match name {
        "add_days" | "add_months" => "-1",
        "format_date" => "'%Y%m%d'",
        _ => return Ok(()),
    };
    let after = |distance| word_at(tokens, Some(index + distance));
    if after(1) != "(" || after(2) == ")" {
        return Err(format!("`{name}` needs a value: `{name}({example})`."));
    }
    match tokens.get(index + 2).and_then(Token::inside_quotes) {
        Some(pattern) if name == "format_date" && after(3) == ")" => {
            let sample = format(pattern, DateTime::default());
            sample.map(drop).map_err(|why| why + ".")
        }
        _ => Ok(()),
    }
}

fn written(date: Date) -> Value {
    date.to_string().into()
}

/// A time with an offset is taken in UTC.
fn with_time(
    value: &Value,
    work: impl FnOnce(DateTime) -> Result<Value, String>,
) -> Result<Value, Error> {
    if value.is_undefined() {
        return Err(ErrorKind::UndefinedError.into());
    }
    if value.is_none() {
        return Ok(value.clone());
    }
    let text = text(value);
    let text = text.trim();
    let in_utc = text
        .parse::<Timestamp>()
        .map(|it| Offset::UTC.to_datetime(it));
    let time = in_utc.or_else(|_| text.parse()).map_err(|_| {
        let shown: String = text.chars().take(40).collect();
        format!("the text {shown:?} is not a date such as 2027-01-31")
    });
    let outcome = time.and_then(work);
    outcome.map_err(|detail| Error::new(ErrorKind::InvalidOperation, detail))
}

fn shift(
    value: &Value,
    amount: &Value,
    unit: fn(Span, i64) -> Result<Span, jiff::Error>,
) -> Result<Value, Error> {
    if amount.is_undefined() {
        return Err(ErrorKind::UndefinedError.into());
    }
    with_time(value, |time| {
        let whole = number(&text(amount)).and_then(|it| i64::try_from(it).ok());
        let whole = whole.ok_or("a date moves by a whole number of days or months")?;
        let date = unit(Span::new(), whole).and_then(|span| time.date().checked_add(span));
        let date = date.ok().filter(|date| date.year() > 0);
        Ok(written(
            date.ok_or("the date is not in the years 1 to 9999")?,
        ))
    })
}

fn format(pattern: &str, time: DateTime) -> Result<String, String> {
    let formatted = strtime::format(pattern, time).ok();
    formatted.filter(|_| pattern.contains('%')).ok_or_else(|| {
        "`format_date` takes a strftime pattern with no zone, such as '%Y%m%d' or '%d %B %Y'".into()
    })
}

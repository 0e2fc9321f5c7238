//! Binary values as the text of their forms. A Parquet source's checkpoint holds a hash of this text.

/// What follows a timestamp that has a zone.
pub const UTC: &[u8] = b"+00:00";

const PAIRS: [[u8; 2]; 100] = {
    let (mut pairs, mut value) = ([[0; 2]; 100], 0);
    while value < 100 {
        pairs[value as usize] = [b'0' + value / 10, b'0' + value % 10];
        value += 1;
    }
    pairs
};

#[inline(always)]
pub fn pair(value: u32) -> [u8; 2] {
    PAIRS[value as usize % 100]
}

#[inline(always)]
pub fn write_integer(out: &mut Vec<u8>, value: impl itoa::Integer) {
    out.extend_from_slice(itoa::Buffer::new().format(value).as_bytes());
}

#[inline(always)]
pub fn write_four_digits(out: &mut Vec<u8>, value: u32) {
    out.extend_from_slice([pair(value / 100), pair(value)].as_flattened());
}

/// The shortest text that reads back as the same float.
#[inline]
pub fn write_float(out: &mut Vec<u8>, value: impl zmij::Float) {
    out.extend_from_slice(match zmij::Buffer::new().format(value) {
        "inf" => b"Infinity",
        "-inf" => b"-Infinity",
        text => text.as_bytes(),
    });
}

/// It need not be a day of the calendar.
#[inline(always)]
pub fn write_date(out: &mut Vec<u8>, year: u32, month: u32, day: u32) {
    if year > 9999 {
        write_integer(out, year / 10_000);
    }
    let [[a, b], [c, d], [e, f], [g, h]] = [year / 100, year, month, day].map(pair);
    out.extend_from_slice(&[a, b, c, d, b'-', e, f, b'-', g, h]);
}

/// Writes the day that is so many after 2000-01-01, then the time, then the era if it is BC.
#[inline(always)]
pub fn write_day(out: &mut Vec<u8>, days: i64, write_time: impl FnOnce(&mut Vec<u8>)) {
    // Counted from 2000-03-01, the calendar repeats every 400 years, and leap days come last.
    const DAYS_PER_CYCLE: i64 = 146_097;
    let days = days - 60;
    let (cycle, day) = (
        days.div_euclid(DAYS_PER_CYCLE),
        days.rem_euclid(DAYS_PER_CYCLE) as u32,
    );
    let year = (day - day / 1460 + day / 36_524 - day / 146_096) / 365;
    let day = day - (365 * year + year / 4 - year / 100);
    let month = (5 * day + 2) / 153;
    let day = day - (153 * month + 2) / 5 + 1;
    let (month, year) = if month < 10 {
        (month + 3, year)
    } else {
        (month - 9, year + 1)
    };
    let year = 2000 + 400 * cycle + i64::from(year);
    write_date(
        out,
        if year > 0 { year } else { 1 - year } as u32,
        month,
        day,
    );
    write_time(out);
    if year <= 0 {
        out.extend_from_slice(b" BC");
    }
}

/// In the place of a date or a timestamp.
pub fn write_infinity(out: &mut Vec<u8>, is_negative: bool) {
    out.extend(is_negative.then_some(b'-'));
    out.extend_from_slice(b"infinity");
}

/// It may be longer than a day. The fraction has no zeros at its end.
#[inline(always)]
pub fn write_clock(out: &mut Vec<u8>, seconds: u32, micros: u32) {
    let hours = seconds / 3600;
    if hours > 99 {
        write_integer(out, hours / 100);
    }
    let [[a, b], [c, d], [e, f]] = [hours, seconds / 60 % 60, seconds % 60].map(pair);
    out.extend_from_slice(&[a, b, b':', c, d, b':', e, f]);
    if micros != 0 {
        out.push(b'.');
        out.extend_from_slice(
            [micros / 10_000, micros / 100, micros]
                .map(pair)
                .as_flattened(),
        );
        while out.pop_if(|digit| *digit == b'0').is_some() {}
    }
}

#[inline(always)]
pub fn write_uuid(out: &mut Vec<u8>, bytes: [u8; 16]) {
    let mut digits = [0; 32];
    hex::encode_to_slice(bytes, &mut digits).expect("there is just room");
    for group in [0..8, 8..12, 12..16, 16..20, 20..32] {
        out.extend_from_slice(&digits[group]);
        out.push(b'-');
    }
    out.pop();
}

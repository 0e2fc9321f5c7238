use lettre::Address;

/// Accepts one bare address, such as `ops@example.com`. The error says what to write instead.
pub fn check_address(text: &str) -> Result<(), String> {
    parse_address(text).map(drop)
}

pub(crate) fn parse_address(text: &str) -> Result<Address, String> {
    match text.parse() {
        Ok(address) if !text.contains(char::is_control) => Ok(address),
        _ if text.matches('@').count() > 1 => Err(format!(
            "{text:?} is more than one address. Separate addresses with commas."
        )),
        _ => Err(format!(
            "{text:?} is not an email address. Write the address alone, like ops@example.com."
        )),
    }
}

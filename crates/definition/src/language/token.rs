//! Just enough of minijinja's syntax to find names and operators. minijinja judges validity.

/// minijinja recurses on all of these, so the limits keep it within a thread's stack.
const MAX_TOKENS_PER_TAG: usize = 500;
const MAX_BRACKETS: usize = 16;
const MAX_BLOCK_TAGS: usize = 100;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Kind {
    /// Outside the tags: text, comments and the inside of `raw`.
    Text,
    Open,
    Close,
    Name,
    Quoted,
    Number,
    Symbol,
}

#[derive(Debug, Clone, Copy)]
pub(super) struct Token<'a> {
    pub kind: Kind,
    pub text: &'a str,
    pub start: usize,
}

impl<'a> Token<'a> {
    pub fn end(&self) -> usize {
        self.start + self.text.len()
    }

    pub fn inside_quotes(&self) -> Option<&'a str> {
        let last = self.text.len().saturating_sub(1);
        self.text.get(1..last).filter(|_| self.kind == Kind::Quoted)
    }
}

/// The text of the name or symbol at `index`, or nothing.
pub(super) fn word_at<'a>(tokens: &[Token<'a>], index: Option<usize>) -> &'a str {
    match index.and_then(|index| tokens.get(index)) {
        Some(token) if matches!(token.kind, Kind::Name | Kind::Symbol) => token.text,
        _ => "",
    }
}

/// The same text for sources that differ only in spacing and quotes inside their tags.
pub(super) fn meaning(tokens: &[Token<'_>]) -> String {
    let mut meaning = String::new();
    for token in tokens {
        match (token.kind, token.inside_quotes()) {
            (Kind::Text | Kind::Close, _) => meaning += token.text,
            (_, Some(text)) => meaning += &format!("{text:?} "),
            _ => meaning.extend([token.text, " "]),
        }
    }
    meaning
}

pub(super) fn next_tag(text: &str) -> Option<usize> {
    let mut braces = text.match_indices('{').map(|(at, _)| at);
    braces.find(|at| text[at + 1..].starts_with(['{', '%', '#']))
}

pub(super) fn of_expression(source: &str) -> Result<Vec<Token<'_>>, String> {
    let mut lexer = Lexer::new(source);
    lexer.inside_tag(None)?;
    Ok(lexer.tokens)
}

pub(super) fn of_template(source: &str) -> Result<Vec<Token<'_>>, String> {
    let mut lexer = Lexer::new(source);
    let mut blocks = 0;
    while let Some(tag) = next_tag(lexer.rest()) {
        lexer.take(Kind::Text, tag);
        let rest = lexer.rest();
        if rest.starts_with("{#") {
            lexer.take(Kind::Text, rest.find("#}").map_or(rest.len(), |at| at + 2));
            continue;
        }
        let first = lexer.tokens.len() + 1;
        lexer.take(
            Kind::Open,
            2 + usize::from(rest[2..].starts_with(['-', '+'])),
        );
        let is_block = rest.starts_with("{%");
        blocks += usize::from(is_block);
        if blocks > MAX_BLOCK_TAGS {
            return Err(format!(
                "A template may have {MAX_BLOCK_TAGS} {{% %}} tags. Build this text in a command."
            ));
        }
        lexer.inside_tag(Some(if is_block { "%}" } else { "}}" }))?;
        if is_block && word_at(&lexer.tokens, Some(first)) == "raw" {
            lexer.take(Kind::Text, raw_length(lexer.rest()));
        }
    }
    lexer.take(Kind::Text, lexer.rest().len());
    Ok(lexer.tokens)
}

fn raw_length(text: &str) -> usize {
    let ends_raw = |at: &usize| {
        let tag = text[at + 2..].trim_start_matches(['-', '+']);
        tag.trim_start().starts_with("endraw")
    };
    let mut blocks = text.match_indices("{%").map(|(at, _)| at);
    blocks.find(ends_raw).unwrap_or(text.len())
}

struct Lexer<'a> {
    source: &'a str,
    offset: usize,
    tokens: Vec<Token<'a>>,
}

impl<'a> Lexer<'a> {
    fn new(source: &'a str) -> Self {
        Self {
            source,
            offset: 0,
            tokens: Vec::new(),
        }
    }

    fn rest(&self) -> &'a str {
        &self.source[self.offset..]
    }

    fn take(&mut self, kind: Kind, length: usize) {
        let (start, text) = (self.offset, &self.rest()[..length]);
        self.tokens.push(Token { kind, text, start });
        self.offset += length;
    }

    fn inside_tag(&mut self, close: Option<&str>) -> Result<(), String> {
        let mut depth = 0_usize;
        for _ in 0..=MAX_TOKENS_PER_TAG {
            self.offset = self.source.len() - self.rest().trim_start().len();
            let rest = self.rest();
            let Some(first) = rest.chars().next() else {
                return Ok(());
            };
            let marker = usize::from(matches!(first, '-' | '+'));
            if depth == 0 && close.is_some_and(|close| rest[marker..].starts_with(close)) {
                self.take(Kind::Close, marker + 2);
                return Ok(());
            }
            match first {
                '(' | '[' | '{' if depth == MAX_BRACKETS => break,
                '(' | '[' | '{' => depth += 1,
                ')' | ']' | '}' => depth = depth.saturating_sub(1),
                _ => {}
            }
            let (kind, length) = measure(first, rest);
            self.take(kind, length);
        }
        Err(format!(
            "An expression may have {MAX_TOKENS_PER_TAG} names, values and signs, and \
             {MAX_BRACKETS} levels of brackets. Split this one with an assignment."
        ))
    }
}

fn measure(first: char, rest: &str) -> (Kind, usize) {
    let in_name = |c: char| c.is_ascii_alphanumeric() || c == '_';
    let run = |inside: &dyn Fn(char) -> bool| rest.find(|c| !inside(c)).unwrap_or(rest.len());
    let pairs = ["==", "!=", "<=", ">=", "//", "**"];
    match first {
        '"' | '\'' => (Kind::Quoted, quoted_length(first, rest)),
        '0'..='9' => (Kind::Number, number_length(rest)),
        _ if in_name(first) => (Kind::Name, run(&in_name)),
        _ if pairs.iter().any(|pair| rest.starts_with(pair)) => (Kind::Symbol, 2),
        _ => (Kind::Symbol, first.len_utf8()),
    }
}

fn quoted_length(quote: char, text: &str) -> usize {
    let mut escaped = false;
    for (at, c) in text.char_indices().skip(1) {
        if c == quote && !escaped {
            return at + 1;
        }
        escaped = c == '\\' && !escaped;
    }
    text.len()
}

fn number_length(text: &str) -> usize {
    let bytes = text.as_bytes();
    let goes_on = |at: &usize| match bytes[*at] {
        b'.' => bytes.get(at + 1).is_some_and(u8::is_ascii_digit),
        b'-' | b'+' => matches!(bytes[at - 1], b'e' | b'E') && !text.starts_with("0x"),
        byte => byte.is_ascii_alphanumeric() || byte == b'_',
    };
    1 + (1..bytes.len()).take_while(goes_on).count()
}

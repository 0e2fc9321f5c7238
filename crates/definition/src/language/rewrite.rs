//! Turns comparisons, `~` and conditions into calls, in source that is known to be valid.
//!
//! `a < b ~ c and d` becomes `__compare(a, "<", __join(b, c)) and d`.

use super::{
    operator::{COMPARE, CONDITION, JOIN},
    token::{Kind, Token, word_at},
};

pub(super) fn with_calls(source: &str, tokens: &[Token<'_>]) -> String {
    let mut rewriter = Rewriter {
        edits: vec![Edit::default(); tokens.len()],
        level: Level::default(),
        outer: Vec::new(),
        in_loop_head: false,
    };
    for index in 0..tokens.len() {
        rewriter.visit(tokens, index);
    }
    rewriter.end_term(tokens.len(), false);

    let mut text = String::with_capacity(source.len());
    let mut copied = 0;
    for (token, edit) in tokens.iter().zip(&rewriter.edits) {
        text += &source[copied..token.start];
        for function in edit.opens.iter().rev() {
            text.extend([" ", function, "("]);
        }
        text += edit.replacement.as_deref().unwrap_or(token.text);
        text += &")".repeat(edit.closes);
        copied = token.end();
    }
    text
}

#[derive(Clone, Default)]
struct Edit {
    /// Calls that open before the token, innermost first.
    opens: Vec<&'static str>,
    replacement: Option<String>,
    /// How many calls close after it.
    closes: usize,
}

/// Where the scan stands within one pair of brackets.
#[derive(Default)]
struct Level {
    /// Binds tighter than `not`, `and` and `or`. Its operator is a comparison.
    term: Run,
    /// Binds tighter than `+` and `-`. Its operator is `~`.
    summand: Run,
    after_if: bool,
    after_not: bool,
}

#[derive(Default)]
struct Run {
    start: Option<usize>,
    has_operator: bool,
}

struct Rewriter {
    edits: Vec<Edit>,
    level: Level,
    outer: Vec<Level>,
    /// Between `for` and its `in`, which compares nothing.
    in_loop_head: bool,
}

impl Rewriter {
    fn visit(&mut self, tokens: &[Token<'_>], index: usize) {
        let word = word_at(tokens, Some(index));
        let before = |distance| word_at(tokens, index.checked_sub(distance));
        let previous = index.checked_sub(1).map(|index| tokens[index]);
        let names_something = tokens[index].kind == Kind::Name
            && (matches!(before(1), "." | "|" | "is") || (before(2), before(1)) == ("is", "not"));
        let opens_block = previous.is_some_and(|p| p.kind == Kind::Open && p.text.contains('%'));
        let follows_value = self.level.summand.start.is_some()
            && !matches!(before(1), "*" | "/" | "//" | "%" | "**" | "-");

        if matches!(tokens[index].kind, Kind::Text | Kind::Open | Kind::Close) {
            return self.end_clause(index, false);
        }
        match word {
            _ if names_something => self.operand(index),
            "if" | "elif" => self.end_clause(index, true),
            _ if opens_block => self.in_loop_head = word == "for",
            "in" if self.in_loop_head => {
                self.in_loop_head = false;
                self.end_clause(index, false);
            }
            "else" | "," | ":" | "=" => self.end_clause(index, false),
            "recursive" if follows_value => self.end_clause(index, false),
            "and" | "or" => self.end_term(index, true),
            "not" if follows_value => self.comparison(index, "not in"),
            "not" => self.level.after_not = true,
            "in" if self.level.summand.start.is_none() => {
                self.edits[index].replacement = Some(String::new());
            }
            "==" | "!=" | "<" | "<=" | ">" | ">=" | "in" => self.comparison(index, word),
            "~" => {
                self.level.summand.has_operator = true;
                self.edits[index].replacement = Some(",".to_owned());
            }
            "+" | "-" if follows_value => self.end_summand(index),
            "(" | "[" | "{" => {
                self.operand(index);
                self.outer.push(std::mem::take(&mut self.level));
            }
            ")" | "]" | "}" => {
                self.end_term(index, false);
                self.level = self.outer.pop().unwrap_or_default();
            }
            _ => self.operand(index),
        }
    }

    fn operand(&mut self, index: usize) {
        self.level.term.start.get_or_insert(index);
        self.level.summand.start.get_or_insert(index);
    }

    fn comparison(&mut self, index: usize, operator: &str) {
        self.end_summand(index);
        self.level.term.has_operator = true;
        self.edits[index].replacement = Some(format!(", \"{operator}\", "));
    }

    fn end_summand(&mut self, end: usize) {
        let summand = std::mem::take(&mut self.level.summand);
        if summand.has_operator {
            self.call(JOIN, summand.start, end);
        }
    }

    fn end_term(&mut self, end: usize, is_tested: bool) {
        self.end_summand(end);
        let term = std::mem::take(&mut self.level.term);
        let after_not = std::mem::take(&mut self.level.after_not);
        if term.has_operator {
            self.call(COMPARE, term.start, end);
        } else if is_tested || after_not || self.level.after_if {
            self.call(CONDITION, term.start, end);
        }
    }

    fn end_clause(&mut self, end: usize, condition_follows: bool) {
        self.end_term(end, false);
        self.level.after_if = condition_follows;
    }

    fn call(&mut self, function: &'static str, start: Option<usize>, end: usize) {
        if let Some(start) = start {
            self.edits[start].opens.push(function);
            self.edits[end - 1].closes += 1;
        }
    }
}

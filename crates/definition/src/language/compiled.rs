//! Templates and expressions, compiled once and shared by every instance.

use std::{collections::HashSet, fmt, sync::Arc};

use minijinja::{Environment, Error, ErrorKind, Value};

use super::{
    EvalError, MAX_VALUE_BYTES, Reference, Scope,
    environment::{FOR_TEXT, FOR_URLS},
    explain::detail,
    has_tags, json, operator, reference, rewrite,
    token::{self, Token},
};

const TEMPLATE_NAME: &str = "template";

#[derive(Clone)]
pub struct Template(Arc<Compiled<Option<Box<Environment<'static>>>>>);

#[derive(Clone)]
pub struct Expression(Arc<Compiled<minijinja::Expression<'static, 'static>>>);

pub(super) struct Compiled<P> {
    pub source: String,
    meaning: String,
    pub references: Vec<Reference>,
    program: P,
}

impl Template {
    pub(crate) fn compile(source: &str) -> Result<Self, String> {
        Self::compile_in(&FOR_TEXT, source)
    }

    /// Values are percent-encoded as they are rendered.
    pub(crate) fn compile_url(source: &str) -> Result<Self, String> {
        Self::compile_in(&FOR_URLS, source)
    }

    pub(crate) fn from_literal(text: &str) -> Self {
        Self(Arc::new(Compiled {
            source: text.to_owned(),
            meaning: text.to_owned(),
            references: Vec::new(),
            program: None,
        }))
    }

    fn compile_in(settings: &Environment<'static>, source: &str) -> Result<Self, String> {
        if !has_tags(source) {
            return Ok(Self::from_literal(source));
        }
        let invalid = |error: Error| {
            format!(
                "This template is not valid: {}. Mend it, or put text that is no template between \
                 {{% raw %}} and {{% endraw %}}.",
                detail(&error)
            )
        };
        let tokens = token::of_template(source)?;
        let as_written = settings.template_from_str(source).map_err(invalid)?;
        let free = as_written.undeclared_variables(false);
        let mut program = Box::new(settings.clone());
        program
            .add_template_owned(TEMPLATE_NAME, rewrite::with_calls(source, &tokens))
            .map_err(invalid)?;
        Compiled::new(source, &tokens, &free, Some(program)).map(Self)
    }

    pub fn render(&self, scope: &Scope) -> Result<String, EvalError> {
        let Some(program) = &self.0.program else {
            return Ok(self.0.source.clone());
        };
        let template = program.get_template(TEMPLATE_NAME);
        match template.and_then(|template| template.render(scope.root())) {
            Ok(text) if text.len() <= MAX_VALUE_BYTES => Ok(text),
            Ok(_) => Err(self.0.explain(&ErrorKind::OutOfFuel.into(), scope)),
            Err(error) => Err(self.0.explain(&error, scope)),
        }
    }

    pub fn reads_variables(&self) -> bool {
        self.0.reads_variables()
    }

    /// Its text, if it has no tags.
    pub fn literal(&self) -> Option<&str> {
        self.0.program.is_none().then_some(&self.0.source)
    }

    pub(crate) fn meaning(&self) -> &str {
        &self.0.meaning
    }

    pub(crate) fn references(&self) -> &[Reference] {
        &self.0.references
    }

    /// The parts of the source that lie outside its tags.
    pub(crate) fn fixed_parts(&self) -> Vec<&str> {
        let tokens = token::of_template(&self.0.source).unwrap_or_default();
        let text = tokens.iter().filter(|t| t.kind == token::Kind::Text);
        text.map(|token| token.text).collect()
    }

    /// The text after its last tag.
    pub(crate) fn ending(&self) -> &str {
        let fixed = || self.fixed_parts().pop().unwrap_or_default();
        self.literal().unwrap_or_else(fixed)
    }

    /// The inside of its one `{{ }}`, if it is nothing else.
    pub(crate) fn lone_expression(&self) -> Option<Expression> {
        let source = &self.0.source;
        let mut tokens = token::of_template(source).ok()?;
        tokens.retain(|token| !token.text.is_empty());
        let [open, inside @ .., close] = tokens.as_slice() else {
            return None;
        };
        let is_lone = open.kind == token::Kind::Open
            && open.text.starts_with("{{")
            && close.kind == token::Kind::Close
            && inside.iter().all(|token| token.kind != token::Kind::Close);
        is_lone.then(|| Expression::compile(source[open.end()..close.start].trim()).ok())?
    }

    /// Renders a name or a path, which cannot be empty.
    pub fn render_name(&self, scope: &Scope) -> Result<String, EvalError> {
        match self.render(scope)? {
            name if name.trim().is_empty() => {
                let cause = "it came out empty. Give it a value.";
                Err(self.0.fault(cause.to_owned()))
            }
            name => Ok(name),
        }
    }

    /// The names, if it is one `{{ }}` that gives a list of text.
    pub fn render_list(&self, scope: &Scope) -> Option<Vec<String>> {
        let value = self.lone_expression()?.eval(scope).ok()?;
        let names = value.as_array()?.iter();
        names.map(|it| it.as_str().map(str::to_owned)).collect()
    }

    /// As `render_name`, but `drop/{{ name }}` with no name must not come to mean all of `drop/`.
    pub fn render_path(&self, scope: &Scope) -> Result<String, EvalError> {
        let path = self.render_name(scope)?;
        let last_text = self.fixed_parts().into_iter().rfind(|it| !it.is_empty());
        let ends_with_name =
            self.0.source.ends_with("}}") && last_text.is_some_and(|it| it.ends_with('/'));
        if ends_with_name && path.ends_with('/') {
            let cause = "it came out with no name after its last slash. Give it one or, to take \
                         all that is in the folder, end the template with a slash.";
            return Err(self.0.fault(cause.to_owned()));
        }
        Ok(path)
    }
}

impl Expression {
    pub(crate) fn compile(source: &str) -> Result<Self, String> {
        let invalid = |error: Error| {
            format!(
                "This expression is not valid: {}. Write it like `params.size > 0 and \
                 params.region == \"north\"`.",
                detail(&error)
            )
        };
        let compile = |text: String| FOR_TEXT.compile_expression_owned(text).map_err(invalid);
        let tokens = token::of_expression(source)?;
        let free = compile(source.to_owned())?.undeclared_variables(false);
        let program = compile(rewrite::with_calls(source, &tokens))?;
        Compiled::new(source, &tokens, &free, program).map(Self)
    }

    /// Whether it reads what tasks gave, directly or through an assignment.
    pub fn reads_results(&self) -> bool {
        self.0.reads("tasks") || self.0.reads("vars")
    }

    pub fn reads_params(&self) -> bool {
        self.0.reads("params")
    }

    pub fn eval(&self, scope: &Scope) -> Result<crate::Value, EvalError> {
        self.run(scope, |value| json::to_json(&value))
    }

    /// A value that SQL can bind.
    pub(crate) fn eval_scalar(&self, scope: &Scope) -> Result<crate::Value, EvalError> {
        if let [only] = self.references()
            && only.written == self.0.source
            && let [root, name] = only.path.as_slice()
            && root == "params"
            && let Some(digits) = scope.digits_of(name).filter(|text| text.contains('.'))
        {
            // As a float it might lose digits.
            return Ok(json::scalar(digits));
        }
        match self.eval(scope)? {
            crate::Value::Array(_) | crate::Value::Object(_) => {
                let cause = "SQL takes one value, not a list or a map. Add `| tojson` or `| join`.";
                Err(self.0.fault(cause.to_owned()))
            }
            value => Ok(value),
        }
    }

    pub fn is_true(&self, scope: &Scope) -> Result<bool, EvalError> {
        self.run(scope, |value| match value.is_undefined() {
            true => Err(ErrorKind::UndefinedError.into()),
            false => Ok(operator::condition(value).is_true()),
        })
    }

    fn run<T>(&self, scope: &Scope, read: fn(Value) -> Result<T, Error>) -> Result<T, EvalError> {
        let outcome = self.0.program.eval(scope.root()).and_then(read);
        outcome.map_err(|error| self.0.explain(&error, scope))
    }

    pub(crate) fn meaning(&self) -> &str {
        &self.0.meaning
    }

    pub(crate) fn references(&self) -> &[Reference] {
        &self.0.references
    }

    /// The variables that it reads. `None` may be any of them.
    pub(crate) fn variables(&self) -> impl Iterator<Item = Option<&str>> {
        let references = self.references().iter();
        references
            .filter(|reference| reference.segment(0) == Some("vars"))
            .map(|reference| reference.segment(1))
    }
}

impl<P> Compiled<P> {
    fn new(
        source: &str,
        tokens: &[Token<'_>],
        free: &HashSet<String>,
        program: P,
    ) -> Result<Arc<Self>, String> {
        reference::check_calls(tokens)?;
        Ok(Arc::new(Self {
            source: source.to_owned(),
            meaning: token::meaning(tokens),
            references: reference::find(source, tokens, free),
            program,
        }))
    }
}

impl fmt::Debug for Template {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.source.fmt(f)
    }
}

impl fmt::Debug for Expression {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.source.fmt(f)
    }
}

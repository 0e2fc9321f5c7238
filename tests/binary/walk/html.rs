//! Finds links and forms in the console's own pages, whose markup is regular enough to split.

pub type Fields = Vec<(String, String)>;

#[derive(Default)]
pub struct Form {
    pub posts: bool,
    pub action: String,
    /// The id of the dialog that it is in.
    pub dialog: Option<String>,
    /// What a browser would send of it untouched.
    pub fields: Fields,
    pub required: Vec<String>,
    /// Each one's label, and the field that it adds.
    pub buttons: Vec<(String, Option<(String, String)>)>,
}

fn unescaped(text: &str) -> String {
    let entities = [
        ("&lt;", "<"),
        ("&gt;", ">"),
        ("&quot;", "\""),
        ("&#39;", "'"),
        ("&amp;", "&"),
    ];
    entities
        .iter()
        .fold(text.to_owned(), |text, (entity, sign)| {
            text.replace(entity, sign)
        })
}

pub fn links_and_forms(page: &str) -> (Vec<String>, Vec<Form>) {
    let (mut links, mut forms) = (Vec::new(), Vec::new());
    let (mut form, mut dialog, mut in_button) = (Form::default(), None, false);
    let mut awaits_option = false;
    for (tag, text) in page.split('<').filter_map(|part| part.split_once('>')) {
        let attribute = |name: &str| {
            let rest = tag.split_once(&format!(" {name}=\""))?.1;
            Some(unescaped(rest.split_once('"')?.0))
        };
        let has = |flag: &str| tag.split(' ').any(|word| word == flag);
        let (name, value) = (attribute("name"), attribute("value"));
        let is_choice = matches!(attribute("type").as_deref(), Some("checkbox" | "radio"));
        form.required
            .extend(name.clone().filter(|_| has("required")));
        match (tag.split(' ').next().unwrap(), name) {
            ("a", _) => links.extend(attribute("href")),
            ("dialog" | "/dialog", _) => dialog = attribute("id"),
            ("form", _) => {
                form = Form {
                    posts: attribute("method").is_some_and(|it| it == "post"),
                    action: attribute("action").unwrap_or_default(),
                    dialog: dialog.clone(),
                    ..Form::default()
                }
            }
            ("/form", _) => forms.push(std::mem::take(&mut form)),
            ("input", Some(name)) if !is_choice => {
                form.fields.push((name, value.unwrap_or_default()))
            }
            ("input", Some(name)) if has("checked") || has("required") => {
                form.fields.push((name, value.unwrap_or("on".into())))
            }
            ("textarea", Some(name)) => {
                let text = text.strip_prefix('\n').unwrap_or(text);
                form.fields.push((name, unescaped(text)));
            }
            ("select", Some(name)) => {
                form.fields.push((name, String::new()));
                awaits_option = true;
            }
            ("option", _) if std::mem::take(&mut awaits_option) || has("selected") => {
                if let Some((_, chosen)) = form.fields.last_mut() {
                    *chosen = value.unwrap_or_default();
                }
            }
            ("button", name)
                if attribute("formmethod")
                    .or(attribute("type"))
                    .is_none_or(|it| it == "submit") =>
            {
                form.buttons.push((String::new(), name.zip(value)));
                in_button = true;
            }
            ("/button", _) => in_button = false,
            _ => {}
        }
        if let Some((label, _)) = form.buttons.last_mut().filter(|_| in_button) {
            label.push_str(&unescaped(text));
        }
    }
    (links, forms)
}

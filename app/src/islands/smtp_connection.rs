use leptos::{html::Input, prelude::*};
use model::SmtpSecurity;

/// Security and SMTP Port. The port follows the mode for as long as it is the usual one.
#[island]
pub fn SmtpConnection(security: SmtpSecurity, port: String, port_invalid: bool) -> impl IntoView {
    let port_input = NodeRef::<Input>::new();
    let mut before = security;
    let follow = move |event| {
        let (Ok(chosen), Some(input)) = (
            event_target_value(&event).parse::<SmtpSecurity>(),
            port_input.get_untracked(),
        ) else {
            return;
        };
        if input.value() == before.default_port().to_string() {
            input.set_value(&chosen.default_port().to_string());
        }
        before = chosen;
    };
    let option = |mode: SmtpSecurity, label: &'static str| {
        view! { <option value=mode.as_str() selected=mode == security>{label}</option> }
    };

    view! {
        <div class="field">
            <label for="field-security">"Security"</label>
            <select id="field-security" name="security" on:change=follow>
                {option(SmtpSecurity::Tls, "TLS")}
                {option(SmtpSecurity::StartTls, "STARTTLS")}
                {option(SmtpSecurity::None, "None")}
            </select>
        </div>
        <div class="field">
            <label for="field-port">"SMTP Port"</label>
            <input
                id="field-port"
                name="port"
                type="text"
                inputmode="numeric"
                value=port
                aria-invalid=port_invalid.then_some("true")
                aria-describedby="about-port"
                node_ref=port_input
            />
        </div>
    }
}

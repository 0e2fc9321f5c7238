//! The caller's own preferences.

use model::Preferences;

use super::{
    Answer, answer,
    extract::{Call, Json},
    table::{Routes, routes},
};

pub fn routes() -> Routes {
    routes! { "Preferences":
        GET "/preferences" Viewer preferences "Get your preferences";
        PUT "/preferences" Viewer set "Set your preferences"
            "A field that is left out gets its default.";
    }
}

async fn preferences(call: Call) -> Answer<Preferences> {
    answer(call.service.preferences(&call.caller).await)
}

async fn set(call: Call, Json(wanted): Json<Preferences>) -> Answer<Preferences> {
    answer(call.service.set_preferences(&call.caller, wanted).await)
}

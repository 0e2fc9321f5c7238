//! Users, groups, API tokens and OpenID Connect.

use model::{
    GroupEdit, GroupView, NewToken, NewUser, OpenIdEdit, OpenIdSettings, PasswordChange,
    TokenRequest, TokenView, UserEdit, UserView,
};

use super::{
    Answer, Done, Items, NoContent, answer,
    extract::{Call, Json, Path},
    list,
    table::{Routes, routes},
};

pub fn routes() -> Routes {
    routes! { "Security":
        GET "/users" Administrator users "List the users";
        POST "/users" Administrator create_user "Create a user";
        GET "/users/{name}" Administrator user "Read a user";
        PATCH "/users/{name}" Administrator edit_user "Set a user's role or password, or disable it";
        DELETE "/users/{name}" Administrator delete_user "Delete a user, with its sessions and tokens";
        GET "/groups" Administrator groups "List the groups";
        PUT "/groups/{name}" Administrator set_group "Create or change a group";
        DELETE "/groups/{name}" Administrator delete_group "Delete a group";
        GET "/account" Viewer account "Read the token's owner";
        PUT "/account/password" Viewer change_password "Change the password of the token's owner";
        GET "/tokens" Viewer tokens "List one's own API tokens, or all as an administrator";
        POST "/tokens" Administrator create_token "Make an API token" "Other roles make their own in the console.";
        DELETE "/tokens/{id}" Viewer revoke_token "Revoke one's own API token, or any as an administrator";
        GET "/settings/openid" Administrator open_id "Read the OpenID Connect settings";
        PUT "/settings/openid" Administrator set_open_id "Change the OpenID Connect settings";
        DELETE "/settings/openid" Administrator turn_off_open_id "Turn OpenID Connect off";
    }
}

async fn users(call: Call) -> Answer<Items<UserView>> {
    list(call.service.users(&call.caller).await)
}

async fn create_user(call: Call, Json(user): Json<NewUser>) -> Answer<UserView> {
    answer(call.service.create_user(&call.caller, user).await)
}

async fn user(call: Call, Path(name): Path<String>) -> Answer<UserView> {
    answer(call.service.user(&call.caller, &name).await)
}

async fn edit_user(
    call: Call,
    Path(name): Path<String>,
    Json(edit): Json<UserEdit>,
) -> Answer<UserView> {
    answer(call.service.edit_user(&call.caller, &name, edit).await)
}

async fn delete_user(call: Call, Path(name): Path<String>) -> Done {
    call.service.delete_user(&call.caller, &name).await?;
    Ok(NoContent)
}

async fn groups(call: Call) -> Answer<Items<GroupView>> {
    list(call.service.groups(&call.caller).await)
}

async fn set_group(
    call: Call,
    Path(name): Path<String>,
    Json(edit): Json<GroupEdit>,
) -> Answer<GroupView> {
    answer(call.service.set_group(&call.caller, &name, edit).await)
}

async fn delete_group(call: Call, Path(name): Path<String>) -> Done {
    call.service.delete_group(&call.caller, &name).await?;
    Ok(NoContent)
}

async fn account(call: Call) -> Answer<UserView> {
    answer(call.service.account(&call.caller).await)
}

async fn change_password(call: Call, Json(change): Json<PasswordChange>) -> Done {
    call.service.change_password(&call.caller, change).await?;
    Ok(NoContent)
}

async fn tokens(call: Call) -> Answer<Items<TokenView>> {
    list(call.service.tokens(&call.caller).await)
}

async fn create_token(call: Call, Json(request): Json<TokenRequest>) -> Answer<NewToken> {
    answer(call.service.create_token(&call.caller, request).await)
}

async fn revoke_token(call: Call, Path(id): Path<String>) -> Done {
    call.service.revoke_token(&call.caller, &id).await?;
    Ok(NoContent)
}

async fn open_id(call: Call) -> Answer<OpenIdSettings> {
    answer(call.service.open_id_settings(&call.caller).await)
}

async fn set_open_id(call: Call, Json(edit): Json<OpenIdEdit>) -> Answer<OpenIdSettings> {
    answer(call.service.set_open_id(&call.caller, edit).await)
}

async fn turn_off_open_id(call: Call) -> Done {
    call.service.turn_off_open_id(&call.caller).await?;
    Ok(NoContent)
}

//! Users, groups, API tokens and OpenID Connect.

use std::{net::IpAddr, ops::RangeInclusive};

use async_trait::async_trait;
use serde::{Deserialize, Deserializer, Serialize};

use crate::{Caller, Result, Role, Secret, Timestamp};

pub const PASSWORD_CHARS: RangeInclusive<usize> = 12..=256;
/// Where the provider sends the browser back to, below the base path.
pub const OPEN_ID_CALLBACK: &str = "/login/openid/callback";
/// How long a person has to log in at the provider.
pub const OPEN_ID_SECONDS: i64 = 10 * 60;

/// Where a request came from.
#[derive(Debug, Clone, Copy)]
pub struct Visitor {
    pub peer: IpAddr,
    /// The last address in `X-Forwarded-For`. It counts only if the peer is a trusted proxy.
    pub forwarded_for: Option<IpAddr>,
}

/// Tells `null`, which takes a role away, from a field that is left out.
fn given<'de, D: Deserializer<'de>>(from: D) -> Result<Option<Option<Role>>, D::Error> {
    Option::deserialize(from).map(Some)
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct UserView {
    pub name: String,
    /// The greatest of its own, its groups' and the provider's default. With none, it cannot log in.
    pub role: Option<Role>,
    pub own_role: Option<Role>,
    pub groups: Vec<String>,
    pub disabled: bool,
    /// The OpenID provider that it logs in through. A local user has none.
    pub issuer: Option<String>,
    pub last_log_in: Option<Timestamp>,
}

#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
#[serde(default, deny_unknown_fields)]
pub struct NewUser {
    pub name: String,
    pub role: Option<Role>,
    pub password: Secret,
}

/// What is left out stays.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
#[serde(default, deny_unknown_fields)]
pub struct UserEdit {
    /// Its own role. `null` leaves it only those of its groups.
    #[serde(deserialize_with = "given", skip_serializing_if = "Option::is_none")]
    #[cfg_attr(feature = "openapi", schema(value_type = Option<Role>))]
    pub role: Option<Option<Role>>,
    pub disabled: Option<bool>,
    /// A new one ends the user's sessions.
    pub password: Option<Secret>,
}

#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
#[serde(default, deny_unknown_fields)]
pub struct PasswordChange {
    pub old_password: Secret,
    pub new_password: Secret,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct GroupView {
    pub name: String,
    pub role: Option<Role>,
    pub members: Vec<String>,
    /// Whoever is in one of these at the OpenID provider is a member too.
    pub provider_groups: Vec<String>,
    /// Those who were in one at their last log-in.
    pub provider_members: Vec<String>,
}

/// What is left out stays.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
#[serde(default, deny_unknown_fields)]
pub struct GroupEdit {
    #[serde(deserialize_with = "given", skip_serializing_if = "Option::is_none")]
    #[cfg_attr(feature = "openapi", schema(value_type = Option<Role>))]
    pub role: Option<Option<Role>>,
    pub members: Option<Vec<String>>,
    pub provider_groups: Option<Vec<String>>,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct TokenView {
    pub id: String,
    pub name: String,
    /// One that was made on the data folder has none.
    pub owner: Option<String>,
    /// It acts with its owner's present role, if that is lower.
    pub role: Role,
    pub created_at: Option<Timestamp>,
    pub expires_at: Option<Timestamp>,
    /// To the minute.
    pub last_used_at: Option<Timestamp>,
}

#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
#[serde(default, deny_unknown_fields)]
pub struct TokenRequest {
    pub name: String,
    /// `viewer`, if it is left out.
    pub role: Option<Role>,
    /// The caller, if it is left out.
    pub owner: Option<String>,
    /// Like `90d` or `12h`, or an instant. Left out, it never expires.
    pub expires: Option<String>,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct NewToken {
    /// It is never given again.
    pub token: Secret,
    #[serde(flatten)]
    pub about: TokenView,
}

#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct OpenIdSettings {
    /// Empty while OpenID Connect is off.
    pub issuer: String,
    pub client_id: String,
    pub client_secret_set: bool,
    /// Asked for besides `openid`.
    pub scopes: Vec<String>,
    pub groups_claim: String,
    /// The least role of everybody whom the provider lets in.
    pub default_role: Option<Role>,
    /// Register it with the provider.
    pub redirect_uri: String,
}

/// What is left out stays.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
#[serde(default, deny_unknown_fields)]
pub struct OpenIdEdit {
    pub issuer: Option<String>,
    pub client_id: Option<String>,
    /// Write-only. The stored one goes if the issuer or the client changes, and `""` clears it.
    pub client_secret: Option<Secret>,
    pub scopes: Option<Vec<String>>,
    pub groups_claim: Option<String>,
    #[serde(deserialize_with = "given", skip_serializing_if = "Option::is_none")]
    #[cfg_attr(feature = "openapi", schema(value_type = Option<Role>))]
    pub default_role: Option<Option<Role>>,
}

/// The way to the provider.
pub struct Departure {
    pub url: String,
    /// For the browser to keep. It is sealed, so any node can finish the log-in.
    pub ticket: Secret,
}

/// What the provider sends the browser back with.
#[derive(Default, Deserialize)]
#[serde(default)]
pub struct ProviderReply {
    pub state: Secret,
    pub code: Secret,
    pub error: Option<String>,
}

pub struct Admission {
    pub session: Secret,
    /// The page that was asked for.
    pub next: String,
}

#[async_trait]
pub trait Security {
    /// Whether the caller's token still stands, with the same rights. Streams ask as they go.
    async fn is_current(&self, caller: &Caller) -> bool;

    async fn users(&self, caller: &Caller) -> Result<Vec<UserView>>;
    async fn user(&self, caller: &Caller, name: &str) -> Result<UserView>;
    async fn create_user(&self, caller: &Caller, user: NewUser) -> Result<UserView>;
    async fn edit_user(&self, caller: &Caller, name: &str, edit: UserEdit) -> Result<UserView>;
    /// Its sessions and tokens go with it.
    async fn delete_user(&self, caller: &Caller, name: &str) -> Result<()>;

    /// The caller's own user.
    async fn account(&self, caller: &Caller) -> Result<UserView>;
    /// Ends the user's other sessions.
    async fn change_password(&self, caller: &Caller, change: PasswordChange) -> Result<()>;

    async fn groups(&self, caller: &Caller) -> Result<Vec<GroupView>>;
    /// Lays `edit` over the group, or creates one.
    async fn set_group(&self, caller: &Caller, name: &str, edit: GroupEdit) -> Result<GroupView>;
    async fn delete_group(&self, caller: &Caller, name: &str) -> Result<()>;

    /// The caller's own, or all for an administrator. Newest first.
    async fn tokens(&self, caller: &Caller) -> Result<Vec<TokenView>>;
    async fn create_token(&self, caller: &Caller, request: TokenRequest) -> Result<NewToken>;
    async fn revoke_token(&self, caller: &Caller, id: &str) -> Result<()>;

    async fn open_id_settings(&self, caller: &Caller) -> Result<OpenIdSettings>;
    async fn set_open_id(&self, caller: &Caller, edit: OpenIdEdit) -> Result<OpenIdSettings>;
    async fn turn_off_open_id(&self, caller: &Caller) -> Result<()>;

    /// The provider's host, for the log-in page to offer.
    async fn open_id_provider(&self) -> Result<Option<String>>;
    async fn begin_open_id(&self, next: &str) -> Result<Departure>;
    async fn finish_open_id(
        &self,
        ticket: &Secret,
        reply: ProviderReply,
        from: Visitor,
    ) -> Result<Admission>;
}

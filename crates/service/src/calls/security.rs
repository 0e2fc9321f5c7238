//! Users, groups and the provider are the administrator's. One's account and tokens are one's own.

use async_trait::async_trait;
use model::{
    Admission, Caller, Departure, GroupEdit, GroupView, NewToken, NewUser, OpenIdEdit,
    OpenIdSettings, PasswordChange, ProviderReply, Result, Role::Administrator, Secret, Security,
    TokenRequest, TokenView, UserEdit, UserView, Visitor,
};

use crate::{Reprise, access::require};

#[async_trait]
impl Security for Reprise {
    async fn is_current(&self, caller: &Caller) -> bool {
        self.still_stands(caller).await
    }

    async fn users(&self, caller: &Caller) -> Result<Vec<UserView>> {
        require(caller, Administrator)?;
        self.user_views().await
    }

    async fn user(&self, caller: &Caller, name: &str) -> Result<UserView> {
        require(caller, Administrator)?;
        self.find_user(name).await
    }

    async fn create_user(&self, caller: &Caller, user: NewUser) -> Result<UserView> {
        require(caller, Administrator)?;
        self.add_user(caller, user).await
    }

    async fn edit_user(&self, caller: &Caller, name: &str, edit: UserEdit) -> Result<UserView> {
        require(caller, Administrator)?;
        self.change_user(caller, name, edit).await
    }

    async fn delete_user(&self, caller: &Caller, name: &str) -> Result<()> {
        require(caller, Administrator)?;
        self.remove_user(caller, name).await
    }

    async fn account(&self, caller: &Caller) -> Result<UserView> {
        self.own_user(caller).await
    }

    async fn change_password(&self, caller: &Caller, change: PasswordChange) -> Result<()> {
        self.change_own_password(caller, change).await
    }

    async fn groups(&self, caller: &Caller) -> Result<Vec<GroupView>> {
        require(caller, Administrator)?;
        self.group_views().await
    }

    async fn set_group(&self, caller: &Caller, name: &str, edit: GroupEdit) -> Result<GroupView> {
        require(caller, Administrator)?;
        self.save_group(caller, name, edit).await
    }

    async fn delete_group(&self, caller: &Caller, name: &str) -> Result<()> {
        require(caller, Administrator)?;
        self.remove_group(caller, name).await
    }

    async fn tokens(&self, caller: &Caller) -> Result<Vec<TokenView>> {
        self.token_views(caller).await
    }

    async fn create_token(&self, caller: &Caller, request: TokenRequest) -> Result<NewToken> {
        self.issue_token(caller, request).await
    }

    async fn revoke_token(&self, caller: &Caller, id: &str) -> Result<()> {
        self.remove_token(caller, id).await
    }

    async fn open_id_settings(&self, caller: &Caller) -> Result<OpenIdSettings> {
        require(caller, Administrator)?;
        self.provider_settings().await
    }

    async fn set_open_id(&self, caller: &Caller, edit: OpenIdEdit) -> Result<OpenIdSettings> {
        require(caller, Administrator)?;
        self.save_provider(caller, edit).await
    }

    async fn turn_off_open_id(&self, caller: &Caller) -> Result<()> {
        require(caller, Administrator)?;
        self.remove_provider(caller).await
    }

    async fn open_id_provider(&self) -> Result<Option<String>> {
        self.provider_host().await
    }

    async fn begin_open_id(&self, next: &str) -> Result<Departure> {
        self.depart(next).await
    }

    async fn finish_open_id(
        &self,
        ticket: &Secret,
        reply: ProviderReply,
        from: Visitor,
    ) -> Result<Admission> {
        self.arrive(ticket, reply, from).await
    }
}

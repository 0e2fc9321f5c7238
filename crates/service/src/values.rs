//! Checks, saves and lists secrets and variables.

use model::{Error, IfUsed, Result, Secret, SecretView, VariableView};

use crate::{
    Reprise,
    names::{Named, workflow_names},
};

/// A command's environment must be able to carry it.
pub(crate) fn check_text(field: &str, text: &str) -> Result<()> {
    if text.len() > 64 * 1024 || text.contains('\0') {
        let message = "Give up to 64 KiB of text, with no NUL character.";
        return Err(Error::in_field(field, message));
    }
    Ok(())
}

impl Reprise {
    pub(crate) async fn secret_views(&self) -> Result<Vec<SecretView>> {
        let deployed = self.deployed_versions().await?;
        let view = |name: String| {
            let users = deployed
                .iter()
                .filter(|it| it.workflow.secrets().contains(name.as_str()));
            let used_by = workflow_names(users);
            SecretView { name, used_by }
        };
        Ok(self.engine.secret_names().into_iter().map(view).collect())
    }

    pub(crate) async fn store_secret(&self, name: &str, value: Secret) -> Result<()> {
        Named::Secret.check(name)?;
        if value.expose().is_empty() {
            return Err(Error::in_field("value", "A secret cannot be empty."));
        }
        check_text("value", value.expose())?;
        let _turn = self.turn_to_edit().await?;
        self.engine.set_secret(name, value).await
    }

    pub(crate) async fn remove_secret(&self, name: &str, if_used: IfUsed) -> Result<()> {
        let _turn = self.turn_to_edit().await?;
        let secrets = self.secret_views().await?;
        let secret = secrets.iter().find(|it| it.name == name);
        let secret = secret.ok_or_else(|| Named::Secret.missing(name))?;
        Named::Secret.allow_delete(name, &secret.used_by, if_used)?;
        self.engine.delete_secret(name).await
    }

    pub(crate) fn variable_view(&self, name: &str, value: &str) -> VariableView {
        let mut shown = value.to_owned();
        self.engine.hide_secrets(&mut shown);
        VariableView {
            name: name.to_owned(),
            masked: shown != value,
            value: shown,
        }
    }

    pub(crate) fn find_variable(&self, name: &str) -> Result<VariableView> {
        let variables = self.engine.variables();
        let view = variables.get(name).map(|it| self.variable_view(name, it));
        view.ok_or_else(|| Named::Variable.missing(name))
    }

    pub(crate) async fn store_variable(&self, name: &str, value: String) -> Result<VariableView> {
        Named::Variable.check(name)?;
        check_text("value", &value)?;
        let view = self.variable_view(name, &value);
        self.engine.set_variable(name.to_owned(), value).await?;
        Ok(view)
    }
}

//! Azure's clouds, and tokens from Microsoft Entra.

use super::managed_identity;
use crate::remote::config::endpoint;
use crate::remote::credentials::{Expiring, from_program, none_found};
use crate::remote::wire::{Client, Json, Request};
use crate::remote::{Config, Result};

const ADVICE: &str = "Set ARM_ACCESS_KEY, or ARM_CLIENT_ID with ARM_CLIENT_SECRET or ARM_USE_OIDC, or run `az login`";

/// The addresses of one of Azure's clouds.
pub struct Cloud {
    pub storage_suffix: String,
    pub manager: String,
    /// What a token for `manager` is asked for.
    pub audience: String,
    login: String,
}

impl Cloud {
    pub fn chosen(config: &Config, client: &Client) -> Result<Self> {
        let name = config.text("environment").unwrap_or("public").to_lowercase();
        if let Some(host) = config.text("metadata_host") {
            return Self::described_by(client, host, &name);
        }
        let [storage, manager, login] = match &*name {
            "public" | "global" | "canary" => {
                ["core.windows.net", "management.azure.com", "login.microsoftonline.com"]
            }
            "china" => {
                ["core.chinacloudapi.cn", "management.chinacloudapi.cn", "login.chinacloudapi.cn"]
            }
            "usgovernment" | "usgovernmentl4" | "usgovernmentl5" | "dod" => [
                "core.usgovcloudapi.net",
                "management.usgovcloudapi.net",
                "login.microsoftonline.us",
            ],
            _ => {
                return Err(
                    "the setting \"environment\" must be one of: public, china, usgovernment"
                        .into(),
                );
            }
        };
        let audience = format!("https://{manager}/");
        Ok(Self {
            storage_suffix: storage.into(),
            manager: manager.into(),
            audience,
            login: login.into(),
        })
    }

    fn described_by(client: &Client, host: &str, name: &str) -> Result<Self> {
        let request = Request::new("GET", &endpoint("the setting \"metadata_host\"", host)?);
        let all = client
            .fetch(request.path("metadata/endpoints").query("api-version", "2022-09-01"))?
            .json()?;
        let named = all
            .items("")
            .find(|it| it.optional("/name").is_some_and(|it| it.eq_ignore_ascii_case(name)));
        let cloud = named.or(all.items("").next()).unwrap_or_else(|| all.clone());
        Ok(Self {
            storage_suffix: cloud.text("/suffixes/storage")?,
            manager: cloud.optional("/resourceManager").unwrap_or(host.into()),
            audience: cloud.text("/authentication/audiences/0")?,
            login: cloud.optional("/authentication/loginEndpoint").unwrap_or_default(),
        })
    }
}

/// The Entra identity that the settings choose.
pub struct Identity<'a> {
    pub config: &'a Config,
    pub client: &'a Client,
    pub cloud: &'a Cloud,
}

impl Identity<'_> {
    /// From the first source that is configured, in OpenTofu's order.
    pub fn token(&self, resource: &str) -> Result<Expiring<String>> {
        let config = self.config;
        if config.text("client_certificate").or(config.text("client_certificate_path")).is_some() {
            return Err("client certificates are not supported. Use a client secret, OIDC or a managed identity".into());
        }
        if let Some(secret) = self.given("client_secret")? {
            return self.exchange(resource, vec![("client_secret", &secret)]);
        }
        if let Some(assertion) = self.assertion()? {
            let kind = "urn:ietf:params:oauth:client-assertion-type:jwt-bearer";
            return self.exchange(
                resource,
                vec![("client_assertion_type", kind), ("client_assertion", assertion.trim())],
            );
        }
        if config.is_on("use_msi") {
            return managed_identity::token(config, resource, self.given("client_id")?.as_deref());
        }
        let json = self
            .cli(&["get-access-token", "--resource", resource])
            .map_err(|fault| none_found(ADVICE, fault))?;
        Ok(Expiring::at(json.text("/accessToken")?, json.optional("/expires_on")))
    }

    pub fn subscription(&self) -> Result<String> {
        match self.config.text("subscription_id") {
            Some(id) => Ok(id.into()),
            None => self
                .cli(&["show"])
                .and_then(|it| it.text("/id"))
                .or_else(|_| self.config.required("subscription_id").map(String::from)),
        }
    }

    /// The setting `name`, or what is in the file that `NAME_file_path` gives.
    fn given(&self, name: &str) -> Result<Option<String>> {
        match (self.config.text(name), self.config.text(&format!("{name}_file_path"))) {
            (None, Some(path)) => Ok(Some(self.config.read(path)?.trim().into())),
            (text, _) => Ok(text.map(String::from)),
        }
    }

    /// What AKS has put in a pod's environment.
    fn of_pod(&self, variable: &str) -> Option<&str> {
        self.config.variable(variable).filter(|_| self.config.is_on("use_aks_workload_identity"))
    }

    fn assertion(&self) -> Result<Option<String>> {
        let config = self.config;
        if !config.is_on("use_oidc") || self.of_pod("AZURE_FEDERATED_TOKEN_FILE").is_some() {
            return self
                .of_pod("AZURE_FEDERATED_TOKEN_FILE")
                .map(|path| config.read(path))
                .transpose();
        }
        if let Some(token) = self.given("oidc_token")? {
            return Ok(Some(token));
        }
        // Outside a job nothing offers a token, and the same settings go on to the next source.
        let Some(url) = config.text("oidc_request_url") else {
            return Ok(None);
        };
        let url = endpoint("the setting \"oidc_request_url\"", url)?;
        let has_audience = url.query_pairs().any(|(name, _)| name == "audience");
        let audience = (!has_audience).then_some("api://AzureADTokenExchange");
        let (request, field) = match config.text("ado_pipeline_service_connection_id") {
            Some(id) => (
                Request::new("POST", &url)
                    .query("api-version", "7.1")
                    .query("serviceConnectionId", id)
                    .body("application/json", ""),
                "/oidcToken",
            ),
            None => (Request::new("GET", &url).query_if("audience", audience), "/value"),
        };
        self.client
            .fetch(request.bearer(config.required("oidc_request_token")?))?
            .json()?
            .text(field)
            .map(Some)
    }

    fn exchange(&self, resource: &str, proof: Vec<(&str, &str)>) -> Result<Expiring<String>> {
        let (config, given) = (self.config, self.given("client_id")?);
        let id = given
            .as_deref()
            .or(self.of_pod("AZURE_CLIENT_ID"))
            .map_or_else(|| config.required("client_id"), Ok)?;
        let tenant = config
            .required("tenant_id")
            .or_else(|fault| self.of_pod("AZURE_TENANT_ID").ok_or(fault))?;
        let scope = format!("{}/.default", resource.trim_end_matches('/'));
        let form = [("grant_type", "client_credentials"), ("client_id", id), ("scope", &scope)];
        let request =
            Request::new("POST", &endpoint("the cloud's login service", &self.cloud.login)?);
        let request = request
            .path(&format!("{tenant}/oauth2/v2.0/token"))
            .form(form.into_iter().chain(proof));
        Expiring::oauth(&self.client.fetch(request)?.json()?)
    }

    fn cli(&self, words: &[&str]) -> Result<Json> {
        let config = self.config;
        if config.flag("use_cli") == Some(false) {
            return Err("use_cli is off".into());
        }
        let mut command = config.environment.command("az");
        command.arg("account").args(words).args(["--output", "json"]);
        // It takes one or the other.
        match (config.text("subscription_id"), config.text("tenant_id")) {
            (Some(id), _) => command.args(["--subscription", id]),
            (None, Some(id)) if words != ["show"] => command.args(["--tenant", id]),
            _ => &mut command,
        };
        from_program(&mut command, "az")
    }
}

//! Requests to the lab's services, as one of its users.

use std::env;
use std::time::Duration;

use orogen_http::{Environment, Tls};
use reqwest::Method;
use serde_json::{Value, json};

use crate::Result;
use crate::facts::{self, text};

pub struct Login {
    token: String,
    pub project: String,
}

impl Login {
    pub fn of(user: &str) -> Result<Self> {
        env::var("LAB_OPENSTACK")
            .map_err(|_| "LAB_OPENSTACK must name the folder of a running lab")?;
        let domain = json!({"id": "default"});
        let password = json!({"user": {"name": user, "domain": domain, "password": "lab-only"}});
        let identity = json!({"methods": ["password"], "password": password});
        let body = json!({"auth": {"identity": identity, "scope": {"project": {"name": user, "domain": domain}}}});
        let nobody = Self { token: String::new(), project: String::new() };
        let answer = nobody.request(Method::POST, "5000/v3/auth/tokens", body)?;
        let token = answer.headers().get("x-subject-token").ok_or("no token")?.to_str()?.to_owned();
        Ok(Self {
            token,
            project: text(&facts::json(&answer.text()?)["token"]["project"]["id"]).into(),
        })
    }

    pub fn request(
        &self,
        method: Method,
        place: &str,
        body: Value,
    ) -> Result<reqwest::blocking::Response> {
        let client = orogen_http::client(
            &Environment::default(),
            &Tls::default(),
            Duration::from_secs(300),
        )?;
        let request = client.request(
            method,
            format!("http://127.0.0.1:{}", place.replace("PROJECT", &self.project)),
        );
        let request = request
            .header("X-Auth-Token", &self.token)
            .header("X-OpenStack-Nova-API-Version", "2.47");
        let request =
            request.header("Content-Type", "application/json").header("Accept", "application/json");
        Ok(if body.is_null() { request } else { request.body(body.to_string()) }.send()?)
    }

    pub fn call(&self, method: Method, place: &str, body: Value) -> Result<Value> {
        let answer = self.request(method, place, body)?;
        let (status, body) = (answer.status(), answer.text()?);
        if status.is_success() {
            Ok(facts::json(&body))
        } else {
            Err(format!("{place}: {status} {body}").into())
        }
    }
}

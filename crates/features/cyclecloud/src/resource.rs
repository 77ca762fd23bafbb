//! What each resource type implements, and what one call to it may use.

use orogen_provider::{Problem, Remote};
use orogen_value::Value;

use crate::Result;
use crate::connection::Connection;

/// A type of resource. Each is known to the server by its `name`, so a new name is a new object.
pub trait Resource: Sync {
    fn validate(&self, config: &Value) -> Vec<Problem>;
    fn plan(
        &self,
        call: &mut Call<'_>,
        prior: &Value,
        proposed: &Value,
        config: &Value,
    ) -> Result<Value>;
    fn create(&self, call: &mut Call<'_>, planned: &Value) -> Result;
    fn read(&self, call: &mut Call<'_>, prior: &Value) -> Result<Option<Value>>;
    fn update(&self, call: &mut Call<'_>, prior: &Value, planned: &Value) -> Result;
    fn delete(&self, call: &mut Call<'_>, prior: &Value) -> Result;
    fn import(&self, call: &mut Call<'_>, id: &str) -> Result<Value>;
}

/// What one call to a resource type may use, and what it reports.
pub struct Call<'a> {
    /// Relative paths are taken from its folder.
    pub environment: orogen_http::Environment,
    /// The server. There is none while the provider's configuration is unknown.
    pub server: Option<&'a Connection>,
    /// The [login](Connection::principal) that last saw the object. Empty if that is not known.
    pub last_login: String,
    /// The problems to report beside the result.
    pub problems: Vec<Problem>,
    /// What a create or an update has made so far. It is stored even if the call then fails.
    pub object: Option<Value>,
}

impl<'a> Call<'a> {
    /// `value` as the state keeps it. If it `is_seen`, this login becomes the last that saw it.
    pub fn remote(&self, value: Value, is_seen: bool) -> Remote {
        let login = self.server.filter(|_| is_seen).map(Connection::principal);
        let private = login.unwrap_or_else(|| self.last_login.clone()).into_bytes();
        Remote { private, ..value.into() }
    }

    pub fn server(&self) -> Result<&'a Connection> {
        self.server.ok_or_else(|| {
            let detail = "The provider's settings depend on something that is still to be made. Apply that first, or use -converge.";
            Problem::error("The CycleCloud server is not known yet", detail)
        })
    }
}

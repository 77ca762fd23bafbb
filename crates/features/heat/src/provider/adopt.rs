//! A create that takes over the object which Heat made for the same resource.

use orogen_provider::{Answer, Remote};

use super::Service;
use super::object::Object;
use super::perform::JobResult;
use super::plan::LookupPhase;
use crate::adoption::Inventory;
use crate::data::Outcome;
use crate::resource_type::{Implementation, Job};

impl Service {
    pub(super) fn adopt(&self, inventory: &Inventory, mut new: Object) -> Answer<Remote> {
        if let Err(problem) = self.look_up(&mut new, LookupPhase::Applying) {
            return Answer::failed(problem);
        }
        let take_over = |job: &mut Job<'_>| -> Outcome<()> {
            let found = inventory.resources.get(&new.path());
            let found = found.ok_or("The stack that is adopted has no such resource")?;
            let fields =
                |data: &crate::Data| data.to_serde().as_object().cloned().unwrap_or_default();
            job.id.clone_from(&found.id);
            (job.attributes, job.notes) = (fields(&found.attributes), fields(&found.notes));
            match job.kind.implementation {
                Implementation::Cloud => self.cloud_of(&new).adopt(job)?,
                Implementation::RandomString
                    if !job.attributes.get("value").is_some_and(|it| it.is_string()) =>
                {
                    return Err(
                        "Its value is not given, and another would change all that uses it".into(),
                    );
                }
                Implementation::ScalingPolicy => crate::types::perform(crate::Action::Read, job)?,
                _ if job.id.is_empty() => job.id = uuid::Uuid::new_v4().to_string(),
                _ => {}
            }
            match job.is_gone || job.id.is_empty() {
                true => Err("Its object does not exist. Repair the stack in Heat first".into()),
                false => Ok(()),
            }
        };
        let JobResult { object, problems, .. } = self.run_job("adopt", &new, None, None, take_over);
        Answer { value: problems.is_empty().then(|| object.remote()), problems }
    }
}

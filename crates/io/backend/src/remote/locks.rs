//! The locks of a state in S3 or OSS: an object, a row in a table, both, or neither.

use super::lock_object::{LockObject, LockingBucket};
use super::place::LockLifetime;
use super::table::Rows;
use super::{Holder, LockAttempt, Result};
use crate::LockInfo;

/// All the locks of one state in S3 or OSS.
pub struct Locks<B> {
    pub object: Option<LockObject<B>>,
    pub rows: Option<Rows>,
}

impl<B: LockingBucket> Locks<B> {
    pub fn lock_lifetime(&self) -> LockLifetime {
        if self.object.is_some() || self.rows.is_some() {
            LockLifetime::UntilReleased
        } else {
            LockLifetime::NoLock
        }
    }

    /// The object comes first, as it does in Terraform and OpenTofu.
    pub fn acquire(&self, info: &LockInfo) -> Result<LockAttempt> {
        let first = self.object.as_ref().map_or(Ok(LockAttempt::Taken), |it| it.acquire(info))?;
        let (LockAttempt::Taken, Some(rows)) = (&first, &self.rows) else {
            return Ok(first);
        };
        let second = rows.acquire(info);
        if !matches!(second, Ok(LockAttempt::Taken)) {
            self.object.iter().try_for_each(LockObject::remove)?;
        }
        second
    }

    fn object_holder(&self) -> Result<Option<Holder>> {
        self.object.as_ref().map_or(Ok(None), LockObject::holder)
    }

    fn row_holder(&self) -> Result<Option<Holder>> {
        self.rows.as_ref().map_or(Ok(None), Rows::holder)
    }

    pub fn holder(&self) -> Result<Option<Holder>> {
        self.object_holder()?.map_or_else(|| self.row_holder(), |holder| Ok(Some(holder)))
    }

    pub fn holds(&self, ours: &LockInfo) -> Result<bool> {
        let is_ours = |holder: Option<Holder>| holder.is_some_and(|it| it.info.id == ours.id);
        Ok((self.object.is_none() || is_ours(self.object_holder()?))
            && (self.rows.is_none() || is_ours(self.row_holder()?)))
    }

    /// Removes what `id` has of the two locks, and says whether that was anything. The row goes first,
    /// so whoever gets the object finds it free. A failure with one does not keep the other.
    pub fn release(&self, id: &str) -> Result<bool> {
        let is_theirs = |holder: &Holder| holder.info.id == id;
        let row = self.row_holder().and_then(|holder| {
            let held = self.rows.as_ref().zip(holder.filter(is_theirs));
            held.map_or(Ok(false), |(rows, holder)| rows.release(&holder).map(|()| true))
        });
        let object = self.object_holder().and_then(|holder| {
            let held = self.object.as_ref().filter(|_| holder.as_ref().is_some_and(is_theirs));
            held.map_or(Ok(false), |object| object.remove().map(|()| true))
        });
        Ok(row? | object?)
    }
}

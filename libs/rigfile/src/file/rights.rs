//! What the permissions of a rig file and of its callers come to.

use rigd_frames::Name;

use super::RigFile;
use crate::tables::{Channel, Permission, Permissions};

impl RigFile {
    /// Whether `[permissions]` grants it, and so does each table in [`Self::narrowed_by`].
    pub fn allows(&self, permission: Permission, resource: &Name) -> bool {
        self.grants(&self.permissions, permission, resource)
            && self.withheld_by(&self.narrowed_by, permission, resource).is_none()
    }

    /// The first of the tables `callers` that does not grant it.
    pub fn withheld_by<'a>(
        &self,
        callers: &'a [Name],
        permission: Permission,
        resource: &Name,
    ) -> Option<&'a Name> {
        callers.iter().find(|&name| {
            let caller = self.callers.get(name);
            !caller.is_some_and(|caller| self.grants(&caller.permissions, permission, resource))
        })
    }

    /// A grant that names a rail or an adapter covers each of its channels.
    pub fn grants(&self, table: &Permissions, permission: Permission, resource: &Name) -> bool {
        let channel = self.channels.get(resource).filter(|_| permission.covers_channels());
        table.allow(permission, resource)
            || channel.is_some_and(|channel| table.allow(permission, &channel.device))
    }

    /// The keys that the rig file has yet to give `channel` before a client may set it.
    pub fn missing_to_set(&self, channel: &Channel) -> Vec<&'static str> {
        let adapter = self.adapter.get(&channel.device);
        if channel.is_switch || adapter.is_some_and(|adapter| adapter.unbounded) {
            return Vec::new();
        }
        let keys = [
            ("min", channel.min.is_some()),
            ("max", channel.max.is_some()),
            ("safe", channel.safe.is_some()),
        ];
        keys.into_iter().filter(|(_, is_given)| !is_given).map(|(key, _)| key).collect()
    }
}

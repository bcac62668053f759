use serde_json::{Value, json};

use crate::Daemon;

/// The items of a JSON array.
#[track_caller]
pub fn items(array: &Value) -> &[Value] {
    array.as_array().unwrap_or_else(|| panic!("{array} is not an array"))
}

/// One field of each item, as an array.
pub fn column(items: &[Value], field: &str) -> Value {
    items.iter().map(|item| item[field].clone()).collect()
}

#[track_caller]
pub fn count(number: &Value) -> u64 {
    number.as_u64().unwrap_or_else(|| panic!("{number} is not a count"))
}

#[track_caller]
pub fn float(number: &Value) -> f64 {
    number.as_f64().unwrap_or_else(|| panic!("{number} is not a number"))
}

#[track_caller]
pub fn text(string: &Value) -> &str {
    string.as_str().unwrap_or_else(|| panic!("{string} is not a string"))
}

/// Everything that `can_read` gives for one bus.
#[derive(Debug, Default)]
pub struct History {
    pub frames: Vec<Value>,
    pub gaps: Vec<Value>,
}

impl Daemon {
    /// From the first position there ever was to the present, following cursors.
    #[track_caller]
    pub fn history(&self, bus: &str) -> History {
        let mut client = self.client();
        let mut history = History::default();
        let mut cursor = 0;
        loop {
            let page = client.ok("can_read", json!({"bus": bus, "cursor": cursor, "limit": 2000}));
            history.frames.extend_from_slice(items(&page["frames"]));
            history.gaps.extend_from_slice(items(&page["gaps"]));
            if page["truncated"] == false {
                return history;
            }
            assert!(count(&page["cursor"]) > cursor, "the cursor stays at {cursor}");
            cursor = count(&page["cursor"]);
        }
    }

    /// The first status of `bus` that meets `condition`.
    #[track_caller]
    pub fn wait_for_bus(&self, bus: &str, what: &str, condition: impl Fn(&Value) -> bool) -> Value {
        let find = |status: &Value| {
            items(&status["buses"]).iter().find(|listed| listed["name"] == bus).cloned()
        };
        let status = self.wait_for_status(&format!("{bus}: {what}"), |status| {
            find(status).is_some_and(|bus| condition(&bus))
        });
        find(&status).unwrap()
    }

    /// Waits until all that has happened so far is on disk.
    #[track_caller]
    pub fn wait_for_sync(&self) {
        let end = count(&self.status()["cursor"]);
        self.wait_for_status("the recorder to sync", |status| {
            status["recorder"]["synced"].as_u64().is_some_and(|synced| synced >= end)
        });
    }
}

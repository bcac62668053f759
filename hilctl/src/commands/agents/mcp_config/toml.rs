//! Putting an entry into Codex's TOML.

use toml_edit::{DocumentMut, Item, Table, TableLike, Value};

use super::{CALL_TIMEOUT_SECONDS, Entry, Field};

/// Gives the new text, or what is wrong with the old.
pub fn merged(text: &str, entry: &Entry) -> Result<String, String> {
    let mut document: DocumentMut = text.parse().map_err(|error: toml_edit::TomlError| {
        let offset = error.span().map_or(0, |span| span.start);
        let line = 1 + text.bytes().take(offset).filter(|&byte| byte == b'\n').count();
        format!("{} on line {line}", error.message())
    })?;
    let before = document.to_string();
    let servers = child(document.as_item_mut(), entry.section)?;
    let is_new = servers.get(&entry.name).is_none();
    let server = child(servers, &entry.name)?.as_table_like_mut().expect("a child is a table");
    if !is_new {
        entry.may_replace(|key| field(server, key))?;
    }
    for (key, value) in &entry.fields {
        if field(server, key).as_ref() == Some(value) {
            continue;
        }
        let mut new = match value {
            Field::Text(text) => Value::from(text),
            Field::List(list) => list.iter().collect(),
        };
        let item = server.entry(key).or_insert(Item::None);
        if let Some(old) = item.as_value() {
            *new.decor_mut() = old.decor().clone();
        }
        *item = new.into();
    }
    // Codex passes only a few variables on, and ssh finds its agent by this one.
    if entry.uses_ssh() && !server.contains_key("env_vars") {
        server.insert("env_vars", Value::from_iter(["SSH_AUTH_SOCK"]).into());
    }
    if let Some(key) = entry.timeout_key.filter(|key| !server.contains_key(key)) {
        server.insert(key, Value::from(i64::from(CALL_TIMEOUT_SECONDS)).into());
    }
    let after = document.to_string();
    if after == before {
        return Ok(text.to_owned());
    }
    // toml_edit writes line feeds.
    let had_crlf = text.contains("\r\n");
    Ok(if had_crlf { after.replace("\r\n", "\n").replace('\n', "\r\n") } else { after })
}

fn child<'a>(parent: &'a mut Item, key: &str) -> Result<&'a mut Item, String> {
    let mut table = Table::new();
    table.set_implicit(true);
    let new =
        if parent.is_inline_table() { table.into_inline_table().into() } else { table.into() };
    let child = parent[key].or_insert(new);
    if child.is_table_like() { Ok(child) } else { Err(format!("`{key}` is not a table")) }
}

fn field(table: &dyn TableLike, key: &str) -> Option<Field> {
    let text = |value: &Value| value.as_str().map(str::to_owned);
    match table.get(key)?.as_value()? {
        Value::Array(list) => list.iter().map(text).collect::<Option<_>>().map(Field::List),
        value => text(value).map(Field::Text),
    }
}

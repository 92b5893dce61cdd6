//! A small program with the dependencies of a typical one, whose build is timed.

#[derive(serde::Deserialize, serde::Serialize)]
struct Search {
    pattern: String,
    lines: Vec<String>,
}

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let mut search: Search = serde_json::from_str(r#"{"pattern": "^\\w+$", "lines": ["one", "two words"]}"#)?;
    let pattern = regex::Regex::new(&search.pattern)?;
    search.lines.retain(|line| pattern.is_match(line));
    println!("{}", serde_json::to_string(&search.lines)?);
    Ok(())
}

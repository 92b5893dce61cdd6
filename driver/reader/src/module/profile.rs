//! Reads a module's profile summary and call counts.

use rcc_ir::{CallCount, MetadataId, MetadataSource, MetadataValue};

use crate::error::Result;

/// The busiest code that together makes up this share of all counts, in millionths, is hot.
const HOT_SHARE: i128 = 990_000;
/// Code outside this share of all counts is cold.
const WARM_SHARE: i128 = 999_999;

/// The counts that divide hot code and cold code from the rest.
#[derive(Clone, Copy, Debug)]
pub struct Thresholds {
    min_hot: u64,
    /// `None` if the profile covers only a part of the program.
    max_cold: Option<u64>,
}

impl Thresholds {
    /// Reads the value of the flag "ProfileSummary", which is a list of pairs of a key and a value.
    pub fn read(metadata: &dyn MetadataSource, summary: MetadataId) -> Result<Option<Self>> {
        let mut is_partial = false;
        let mut shares = Vec::new();
        for pair in rows(metadata, summary)? {
            let [key, value] = pair[..] else { continue };
            match (&*metadata.text(key)?, value.node()) {
                (b"IsPartialProfile", _) => is_partial = value.number() != Some(0),
                (b"DetailedSummary", Some(list)) => shares = rows(metadata, list)?,
                _ => {}
            }
        }
        // Each row holds a share and the least count within it.
        let least_count = |share| {
            let row = shares
                .iter()
                .find(|row| row.first().and_then(|it| it.number()) >= Some(share))?;
            row.get(1)?.number().map(|count| count as u64)
        };
        let max_cold = least_count(WARM_SHARE).filter(|_| !is_partial);
        Ok(least_count(HOT_SHARE).map(|min_hot| Self { min_hot, max_cold }))
    }

    /// The prefix of the section for a function whose busiest part ran `count` times.
    pub fn section_prefix(self, count: u64) -> Option<&'static str> {
        if count > 0 && count >= self.min_hot {
            return Some("hot");
        }
        self.max_cold
            .filter(|&most| count <= most)
            .map(|_| "unlikely")
    }
}

/// Reads the value of the flag "CG Profile". A function that the optimiser has deleted is null
/// there.
pub fn read_call_counts(metadata: &dyn MetadataSource, list: MetadataId) -> Result<Vec<CallCount>> {
    let call_count = |row: Vec<MetadataValue>| match row[..] {
        [
            MetadataValue::Address(caller, 0),
            MetadataValue::Address(callee, 0),
            MetadataValue::Constant(_, count),
        ] => Some(CallCount {
            caller,
            callee,
            count: count as u64,
        }),
        _ => None,
    };
    Ok(rows(metadata, list)?
        .into_iter()
        .filter_map(call_count)
        .collect())
}

/// The items of each tuple in a tuple.
fn rows(metadata: &dyn MetadataSource, table: MetadataId) -> Result<Vec<Vec<MetadataValue>>> {
    let table = metadata.node(table)?;
    table
        .items()
        .filter_map(MetadataValue::node)
        .map(|row| Ok(metadata.node(row)?.items().collect()))
        .collect()
}

//! What has changed between two versions of a result set, as their manifests tell it.

use std::collections::{BTreeMap, BTreeSet};

use crate::{
    key::{
        change::changes,
        code::{self, Listing},
        digest::Digest,
        reads::Reads,
    },
    results::manifest::part::Part,
    survey::Cause,
};

/// All that lies behind the listed tasks of one stage.
#[derive(Default)]
struct Behind {
    parameters: BTreeMap<String, BTreeSet<String>>,
    inputs: BTreeMap<String, Digest>,
    code: Listing,
    reads: Reads,
}

/// Each changed parameter, file, package and source file, with the stages that it lies behind.
pub fn causes(old: &[Part], new: &[Part]) -> Vec<(Cause, BTreeSet<String>)> {
    let (old, new) = (by_stage(old), by_stage(new));
    let mut all = BTreeMap::<Cause, BTreeSet<String>>::new();
    for (stage, was, is) in old.iter().filter_map(|(stage, was)| Some((stage, was, new.get(stage)?))) {
        let parameters = changes(&was.parameters(), &is.parameters()).into_iter().map(Cause::Parameter);
        let files = code::differences(&was.inputs(), &is.inputs()).into_iter().map(|path| Cause::Input(vec![path]));
        let reads = was.reads.changes_in(&is.reads).map(Cause::Read);
        let units = code::differences(&was.code, &is.code).into_iter().map(Cause::of_unit);
        parameters
            .chain(files)
            .chain(reads)
            .chain(units)
            .for_each(|it| _ = all.entry(it).or_default().insert(stage.clone()));
    }
    all.into_iter().collect()
}

fn by_stage(parts: &[Part]) -> BTreeMap<String, Behind> {
    let mut stages = BTreeMap::<String, Behind>::new();
    for group in parts.iter().flat_map(|part| &part.groups) {
        let (provenance, behind) = (&group.provenance, stages.entry(group.provenance.stage.clone()).or_default());
        for (name, values) in &provenance.parameters {
            behind.parameters.entry(name.clone()).or_default().extend(values.split(" or ").map(str::to_owned));
        }
        behind.inputs.extend(provenance.inputs.clone());
        behind.code.extend(provenance.listing.clone());
        let distinct =
            BTreeMap::from_iter(group.entries.iter().flat_map(|it| &it.seen).map(|it| (it.digest, &it.reads)));
        behind.reads.items.extend(distinct.values().flat_map(|reads| reads.items.clone()));
    }
    stages
}

impl Behind {
    fn parameters(&self) -> BTreeMap<String, String> {
        let spell = |values: &BTreeSet<String>| Vec::from_iter(values.iter().cloned()).join(" or ");
        self.parameters.iter().map(|(name, values)| (name.clone(), spell(values))).collect()
    }

    fn inputs(&self) -> Listing {
        self.inputs.iter().map(|(path, digest)| (path.clone(), digest.to_string())).collect()
    }
}

//! The chain of stages behind a result, as text.

use calibo_engine::commands::lineage::Step;

use crate::cli::output::counted;

const MAX_PARAMETERS: usize = 6;
const LONGEST_VALUE: usize = 70;

pub fn describe(steps: &[Step], full: bool) -> String {
    let mut text = "Lineage, down to the data:\n".to_owned();
    for step in steps {
        let output = step.output.map_or(String::new(), |digest| format!(", output {}", digest.short()));
        let extent = if step.tasks > 1 { format!(", {}", counted(step.tasks, "task")) } else { output };
        text += &format!("\n{} ({}{extent})\n", step.task.as_ref().unwrap_or(&step.stage), step.operation);
        step.pins
            .iter()
            .for_each(|pin| text += &format!("  pinned as {pin}, whose own code and inputs are in {pin}.pin.json\n"));
        if step.carried > 0 {
            text += &format!("  {} carried from earlier code\n", counted(step.carried, "task"));
        }
        if !step.inputs.is_empty() {
            text += &format!("  from {}\n", Vec::from_iter(step.inputs.iter().map(String::as_str)).join(", "));
        }
        for (file, digest) in &step.files {
            text +=
                &format!("  reads {file}{}\n", digest.map_or(String::new(), |digest| format!(", {}", digest.short())));
        }
        let named = if full { usize::MAX } else { MAX_PARAMETERS };
        step.seen.iter().take(named).for_each(|file| text += &format!("  was seen to read {file}\n"));
        if step.seen.len() > named {
            text += &format!("  … and {} more\n", step.seen.len() - named);
        }
        if !step.software.is_empty() {
            text += &format!("  software: {}\n", step.software.join(", "));
        }
        if step.unwatched > 0 {
            text += &format!("  {} not watched\n", counted(step.unwatched, "task"));
        }
        let shown =
            if full || step.parameters.len() <= MAX_PARAMETERS + 1 { step.parameters.len() } else { MAX_PARAMETERS };
        for (name, value) in step.parameters.iter().take(shown) {
            let cut = value.char_indices().nth(LONGEST_VALUE).filter(|_| !full);
            text += &format!(
                "  {name} = {}\n",
                cut.map_or_else(|| value.clone(), |(end, _)| format!("{}…", &value[..end]))
            );
        }
        if shown < step.parameters.len() {
            text += &format!("  … and {} more parameters\n", step.parameters.len() - shown);
        }
        let (files, crates): (Vec<&String>, Vec<&String>) =
            step.code.keys().partition(|name| name.starts_with("crates/"));
        text += &format!("  code: {} source files, {} crates and features\n", files.len(), crates.len());
        step.code.iter().filter(|_| full).for_each(|(name, digest)| text += &format!("    {} {name}\n", &digest[..12]));
    }
    if full { text } else { text + "\n--full lists every parameter and source file.\n" }
}

//! What the built-in methods and measures are called in tables and figures.

const NAMES: [(&str, &str); 23] = [
    ("gp", "GP"),
    ("de", "DE"),
    ("rf", "RF"),
    ("bnn-small", "BNN Small"),
    ("bnn", "BNN"),
    ("ert", "ERT"),
    ("ei", "EI"),
    ("ucb", "UCB"),
    ("ts", "TS"),
    ("problem", "Problem"),
    ("surrogate", "Surrogate"),
    ("acquisition", "Acquisition"),
    ("step", "Step"),
    ("regret", "Regret"),
    ("instant_regret", "Instant regret"),
    ("total_regret", "Total regret"),
    ("calibration_mse", "Calibration error"),
    ("miscalibration_area", "Miscalibration area"),
    ("sharpness", "Sharpness"),
    ("log_density", "Log density"),
    ("rmse", "RMSE"),
    ("crps", "CRPS"),
    ("ece", "ECE"),
];

/// The name for readers. Any other label stays as it is.
pub fn readable(label: &str) -> &str {
    NAMES.iter().find(|(known, _)| *known == label).map_or(label, |(_, name)| name)
}

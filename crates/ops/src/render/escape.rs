//! Escapes text, so that it is never read as markup.

fn each(text: &str, spell: impl Fn(char) -> Option<String>) -> String {
    text.chars()
        .map(|c| if c.is_control() { ' ' } else { c })
        .map(|c| spell(c).unwrap_or_else(|| c.to_string()))
        .collect()
}

pub fn xml(text: &str) -> String {
    each(text, |c| "&<>\"'".contains(c).then(|| format!("&#{};", u32::from(c))))
}

pub fn markdown(text: &str) -> String {
    each(text, |c| "\\`*_[]<>|&~#$".contains(c).then(|| format!("\\{c}")))
}

/// Escapes a paragraph, whose start could also make it a list, a rule or a block of code.
pub fn markdown_paragraph(text: &str) -> String {
    let text = markdown(text).trim_start().to_owned();
    let (number, rest) = text.split_at(text.bytes().take_while(u8::is_ascii_digit).count());
    let marks = if number.is_empty() { &["-", "+", "="][..] } else { &[". ", ") "] };
    if marks.iter().any(|mark| format!("{rest} ").starts_with(mark)) { format!("{number}\\{rest}") } else { text }
}

/// Escapes text for LaTeX without using any package. Accented Latin letters pass through, as LaTeX reads UTF-8.
pub fn latex(text: &str) -> String {
    const MATHS: &[(char, &str)] = &[
        ('<', "<"),
        ('>', ">"),
        ('|', "|"),
        ('*', "*"),
        ('~', "\\sim"),
        ('\\', "\\backslash"),
        ('−', "-"),
        ('±', "\\pm"),
        ('×', "\\times"),
        ('²', "^2"),
        ('√', "\\surd"),
        ('≤', "\\le"),
        ('≥', "\\ge"),
        ('≈', "\\approx"),
        ('α', "\\alpha"),
        ('β', "\\beta"),
        ('γ', "\\gamma"),
        ('δ', "\\delta"),
        ('ε', "\\varepsilon"),
        ('ζ', "\\zeta"),
        ('η', "\\eta"),
        ('θ', "\\theta"),
        ('κ', "\\kappa"),
        ('λ', "\\lambda"),
        ('μ', "\\mu"),
        ('ν', "\\nu"),
        ('ξ', "\\xi"),
        ('π', "\\pi"),
        ('ρ', "\\rho"),
        ('σ', "\\sigma"),
        ('τ', "\\tau"),
        ('φ', "\\phi"),
        ('χ', "\\chi"),
        ('ψ', "\\psi"),
        ('ω', "\\omega"),
        ('Γ', "\\Gamma"),
        ('Δ', "\\Delta"),
        ('Θ', "\\Theta"),
        ('Λ', "\\Lambda"),
        ('Ξ', "\\Xi"),
        ('Π', "\\Pi"),
        ('Σ', "\\Sigma"),
        ('Φ', "\\Phi"),
        ('Ψ', "\\Psi"),
        ('Ω', "\\Omega"),
    ];
    each(text, |c| match c {
        '&' | '%' | '$' | '#' | '_' | '{' | '}' => Some(format!("\\{c}")),
        '`' => Some("\\`{}".into()),
        '^' => Some("\\^{}".into()),
        // After `\\`, a bracket would be read as a length.
        '[' => Some("{[}".into()),
        _ => MATHS.iter().find(|(other, _)| *other == c).map(|(_, maths)| format!("${maths}$")),
    })
    // Two hyphens would become a dash.
    .replace("--", "-{}-{}")
}

#[cfg(test)]
mod tests {
    use super::{latex, markdown, markdown_paragraph, xml};

    #[test]
    fn markup_stays_text() {
        assert_eq!(xml("<b>&"), "&#60;b&#62;&#38;");
        assert_eq!(markdown("a|b\n<i>*"), "a\\|b \\<i\\>\\*");
        let paragraphs = ["- a", "    + b", "1. c", "2) d", "---", "1.5 - e"].map(markdown_paragraph);
        assert_eq!(paragraphs, ["\\- a", "\\+ b", "1\\. c", "2\\) d", "\\---", "1.5 - e"]);
        assert_eq!(latex("--x 5 Ω !`"), "-{}-{}x 5 $\\Omega$ !\\`{}");
        assert_eq!(latex("50%_a&b \\input{x}"), "50\\%\\_a\\&b $\\backslash$input\\{x\\}");
    }
}

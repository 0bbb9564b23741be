//! Compiler options as a file of lines.

use super::data::HostCode;

/// One line of options. With several, each has its task, device and size in front, between tabs.
pub fn options(code: &HostCode) -> String {
    let has_several = code.configurations().count() > 1;
    let mut text = String::new();
    for (size, configured) in code.configurations() {
        let mut fields = Vec::new();
        if has_several {
            fields.extend([configured.task.clone(), configured.device.name.clone(), size.label()]);
        }
        fields.push(configured.options.clone());
        let fields: Vec<_> = fields.iter().map(|field| field.replace(char::is_control, " ")).collect();
        text += &fields.join("\t");
        text += "\n";
    }
    text
}

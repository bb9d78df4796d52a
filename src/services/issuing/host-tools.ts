// Hosts name the same tools differently. Mandates use Claude Code's names.

const names: Readonly<Record<string, string>> = {
  Bash: 'Shell shell shell_command exec_command local_shell run_shell_command',
  Read: 'read_file read_many_files view_image NotebookRead',
  Write: 'write_file',
  Edit: 'MultiEdit NotebookEdit StrReplace replace apply_patch',
  Glob: 'LS glob list_directory list_dir',
  Grep: 'grep_search search_file_content grep_files',
  WebFetch: 'web_fetch',
  WebSearch: 'google_web_search web_search',
  Task: 'Agent spawn_agent invoke_agent',
  TodoWrite: 'write_todos update_plan update_topic',
  AskUserQuestion: 'ask_user request_user_input',
  Skill: 'activate_skill',
  EnterPlanMode: 'enter_plan_mode',
  ExitPlanMode: 'exit_plan_mode',
};

export const usualName = (name: string): string =>
  Object.entries(names).find(([, others]) => others.split(' ').includes(name))?.[0] ?? name;

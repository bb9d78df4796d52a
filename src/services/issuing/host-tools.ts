// Hosts name the same tools differently. Mandates use Claude Code's names.

const subAgentTools = [
  'spawn_agent',
  'wait_agent',
  'close_agent',
  'resume_agent',
  'interrupt_agent',
  'send_input',
].flatMap((name) => [name, `multi_agent_v1${name}`]);
const trackerTools = ['create_task', 'update_task', 'get_task', 'list_tasks', 'add_dependency', 'visualize'].map(
  (name) => `tracker_${name}`,
);

const names: Readonly<Record<string, string>> = {
  Bash: 'Shell shell shell_command exec_command local_shell run_shell_command',
  Read: 'read_file read_many_files view_image NotebookRead',
  Write: 'write_file',
  Edit: 'MultiEdit NotebookEdit StrReplace replace apply_patch',
  Glob: 'LS glob list_directory list_dir',
  Grep: 'grep_search search_file_content grep_files',
  WebFetch: 'web_fetch',
  WebSearch: 'google_web_search web_search',
  Task: `Agent ListAgents invoke_agent complete_task followup_task list_agents list_agent_models ${subAgentTools.join(' ')}`,
  TodoWrite: `write_todos update_plan update_topic get_goal update_goal goalsget_goal goalsupdate_goal ${trackerTools.join(' ')}`,
  BashOutput: 'read_background_output list_background_processes',
  ToolSearch: 'tool_search get_internal_docs ListMcpResourcesTool list_mcp_resources list_mcp_resource_templates',
  AskUserQuestion: 'ask_user request_user_input message_userrequest_user_input',
  Skill: 'activate_skill',
  EnterPlanMode: 'enter_plan_mode',
  ExitPlanMode: 'exit_plan_mode',
};

export const usualName = (name: string): string =>
  Object.entries(names).find(([, others]) => others.split(' ').includes(name))?.[0] ?? name;

import { BLOCKED, locate, shared } from "./locate.ts";

export const OmpBridge = async (context: any) => {
  const { extension, install, notice, broken } = await locate(decodeURI(new URL(import.meta.url).pathname));
  if (extension) return extension(context, install);
  const check = async () => {
    if (shared.working) return;
    if (!shared.told) {
      console.error(notice);
      context.client.tui.showToast({ body: { message: notice, variant: "warning" } }).catch(() => {});
    }
    shared.told = true;
    if (broken) throw new Error(BLOCKED);
  };
  return { "chat.message": check, "tool.execute.before": check };
};

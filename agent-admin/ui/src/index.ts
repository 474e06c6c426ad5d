import "./area";
import "./widgets/ask";
import "./widgets/badge";
import "./widgets/panel";
import "./widgets/send";

export { ask } from "./widgets/panel";
export { config } from "./config";

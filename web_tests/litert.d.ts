// The types of the runtime that `convert --web` puts beside the page.
export * from "@litertjs/core";

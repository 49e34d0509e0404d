// Draws the OpenAPI description with Swagger UI, in the system's colour scheme.

const dark = matchMedia("(prefers-color-scheme: dark)");
const followScheme = () => document.documentElement.classList.toggle("dark-mode", dark.matches);
dark.addEventListener("change", followScheme);
followScheme();

const domNode = document.getElementById("api-docs");
SwaggerUIBundle({ domNode, url: domNode.dataset.schema, deepLinking: true, defaultModelsExpandDepth: -1 });

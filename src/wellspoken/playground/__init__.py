"""Pages for the browser, on Gradio."""

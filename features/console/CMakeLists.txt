add_folder_library(console bulkhead_app)
embed_files(bulkhead_console console.html console.css console.js)
